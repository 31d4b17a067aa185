# A Cosmos DB account in place of etcd. This was a preview, and Azure may no longer offer it.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: cosmos-etcd
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  controlPlane:
    vmSize: Standard_D2s_v5
    etcd: { cosmos: true }
  nodePools:
    - name: workers
      vmSize: Standard_D4s_v5
