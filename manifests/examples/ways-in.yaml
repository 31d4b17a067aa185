# The API for two networks alone, with one more port and a second, internal endpoint; a pool with public ports; and an
# application gateway.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: ways-in
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  networkSpec:
    additionalAPIServerLBPorts:
      - { name: konnectivity, port: 8132 }
    apiServerLB:
      frontendIPs:
        - { name: inside, privateIP: 10.0.0.100 }
  applicationGateway: {}
  controlPlane:
    vmSize: Standard_D2s_v5
    allowedCIDRs:
      - 203.0.113.0/24 # The office.
      - 192.0.2.1/32 # The operator.
  nodePools:
    - name: edge
      vmSize: Standard_D4s_v5
      ports: [80, 443]
