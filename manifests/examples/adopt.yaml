# Takes over a VNet and a public IP that exist in the cluster's group, and from then on only reports drift.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: adopt
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  resourceGroup: hub
  driftPolicy: Report
  adopt:
    - /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hub/providers/Microsoft.Network/virtualNetworks/old-vnet
    - /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hub/providers/Microsoft.Network/publicIPAddresses/old-ip
  networkSpec:
    vnet: { name: old-vnet }
    apiServerLB:
      frontendIPs:
        - name: api
          publicIP: { name: old-ip }
