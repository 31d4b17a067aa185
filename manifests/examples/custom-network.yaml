# Your own ranges and rules, SSH from one office, and outbound traffic over three addresses of a load balancer.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: custom
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  additionalTags:
    team: platform
  kubernetes:
    version: 1.34.3
  networkSpec:
    vnet:
      cidrBlocks: [172.20.0.0/20]
    subnets:
      - name: control-plane
        role: control-plane
        cidrBlocks: [172.20.0.0/27]
      - name: nodes
        role: node
        securityGroup:
          securityRules:
            - name: node-ports-from-office
              protocol: Tcp
              direction: Inbound
              priority: 200
              source: 203.0.113.0/24
              destinationPorts: 30000-32767
    nodeOutboundLB:
      frontendIPsCount: 3
  ssh:
    allowedCIDRs: [203.0.113.0/24]
  controlPlane:
    count: 3
    vmSize: Standard_D2s_v5
  nodePools:
    - name: workers
      count: 2
      vmSize: Standard_D4s_v5
      dataDisks:
        - nameSuffix: scratch
          diskSizeGB: 256
