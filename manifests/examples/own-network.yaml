# Your own VNet, subnets, security group, route table and public IP, in another group. They end as they began.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: own-network
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  networkSpec:
    vnet: { name: shared-vnet, resourceGroup: hub }
    subnets:
      - name: servers # It keeps the security group and route table that it has.
        role: control-plane
      - name: kubernetes-nodes # This one is added.
        role: node
        cidrBlocks: [172.24.8.0/24]
        securityGroup:
          id: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hub/providers/Microsoft.Network/networkSecurityGroups/shared-nsg
    apiServerLB:
      frontendIPs:
        - name: api
          publicIP:
            name: known-ip
            id: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hub/providers/Microsoft.Network/publicIPAddresses/known-ip
  controlPlane:
    vmSize: Standard_D2s_v5
  nodePools:
    - name: workers
      vmSize: Standard_D4s_v5
