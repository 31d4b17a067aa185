# A Windows pool beside a Linux one, which CoreDNS needs. Without passwordRef, a password is made.
apiVersion: v1
kind: Secret
metadata:
  name: windows-admin
stringData:
  password: Change-me-1
---
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: windows
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
    networkPlugin: azure
  controlPlane:
    vmSize: Standard_D2s_v5
  nodePools:
    - name: workers
      vmSize: Standard_D4s_v5
    - name: win
      osType: Windows
      vmSize: Standard_D4s_v5
      taints:
        - { key: os, value: windows, effect: NoSchedule }
  windows:
    passwordRef: { name: windows-admin, key: password }
    allowedCIDRs: [10.255.255.192/26] # RDP, from Azure Bastion's usual subnet alone
