# The API is served on a private address. The control plane gets a load balancer of its own for outbound traffic.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: internal
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  networkSpec:
    apiServerLB:
      type: Internal
  controlPlane:
    count: 3
    vmSize: Standard_D2s_v5
  nodePools:
    - name: workers
      count: 2
      vmSize: Standard_D4s_v5
