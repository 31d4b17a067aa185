# A pool in an existing subnet of another VNet. The two are peered, and the cloud provider gets rights there.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: two-vnets
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  networkSpec:
    subnets:
      - name: apps # The first subnet for nodes is the one that serves Services.
        role: node
        id: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hub/providers/Microsoft.Network/virtualNetworks/hub-vnet/subnets/apps
        natGateway: {}
  controlPlane:
    vmSize: Standard_D2s_v5
  nodePools:
    - name: workers
      vmSize: Standard_D4s_v5
      subnetName: apps
