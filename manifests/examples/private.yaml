# A private API at a chosen address, named in a zone that clusters share, with a jumpbox and Azure Bastion.
# The group hub and its zone must exist.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: private
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  networkSpec:
    apiServerLB:
      type: Internal
      frontendIPs:
        - { name: api, privateIP: 10.0.0.200 }
    privateDNSZoneName: clusters.example.com
    privateDNSZoneResourceGroup: hub
  jumpbox:
    allowedCIDRs: [203.0.113.0/24]
  bastionSpec:
    azureBastion: { sku: Standard, enableTunneling: true }
  controlPlane:
    vmSize: Standard_D2s_v5
  nodePools:
    - name: workers
      vmSize: Standard_D4s_v5
