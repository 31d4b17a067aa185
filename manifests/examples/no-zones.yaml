# A region without availability zones: the control plane goes into an availability set.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: no-zones
spec:
  location: westus
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  controlPlane:
    count: 3
    vmSize: Standard_D2s_v5
  nodePools:
    - name: workers
      vmSize: Standard_D2s_v5
