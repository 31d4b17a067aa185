# Secrets in etcd are encrypted with a key in a vault that is made for this cluster.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: kms
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
    kms: { sku: Premium }
  controlPlane:
    vmSize: Standard_D2s_v5
  nodePools:
    - name: workers
      vmSize: Standard_D4s_v5
