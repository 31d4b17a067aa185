# No public IP at all: traffic leaves through your firewall in a peered hub, and the API has no DNS name.
# The VNet hub-vnet in the group hub must exist.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: firewall
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  networkSpec:
    outbound: UserDefinedRouting
    apiServerLB: { type: Internal }
    privateDNSZone: None
    vnet:
      dnsServers: [172.31.0.5]
      peerings:
        - remoteVnetName: hub-vnet
          resourceGroup: hub
          forwardPeeringProperties: { allowForwardedTraffic: true }
          reversePeeringProperties: { allowForwardedTraffic: true }
    subnets:
      - name: all
        role: cluster
        routeTable:
          routes:
            - { name: firewall, addressPrefix: 0.0.0.0/0, nextHopType: VirtualAppliance, nextHopIP: 172.31.0.4 }
  controlPlane:
    vmSize: Standard_D2s_v5
  nodePools:
    - name: workers
      vmSize: Standard_D4s_v5
