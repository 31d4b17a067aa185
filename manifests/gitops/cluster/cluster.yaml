# With no network plugin, it is Ready once its nodes have joined. Cilium, for network policy, is delivered next.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: prod
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  identityRef: { name: platform, namespace: azurecluster-system }
  deletionProtection: true # A file that is removed by mistake then destroys nothing.
  kubernetes:
    version: 1.34.3
    networkPlugin: none
  controlPlane:
    count: 3
    vmSize: Standard_D2s_v5
  nodePools:
    - name: workers
      count: 3
      vmSize: Standard_D4s_v5
