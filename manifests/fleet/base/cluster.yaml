apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: shop
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  identityRef: { name: platform, namespace: azurecluster-system }
  kubernetes:
    version: 1.34.3
    addons:
      - { name: teams, configMapName: teams }
  controlPlane:
    count: 3
    vmSize: Standard_D2ds_v6
  nodePools:
    - { name: system, count: 2, vmSize: Standard_D2ds_v6 }
    - { name: apps, count: 2, vmSize: Standard_D4ds_v6 }
