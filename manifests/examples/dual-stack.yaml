# IPv4 and IPv6. The VNet's and subnets' IPv6 ranges, and a way out for each family, have defaults.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: dual-stack
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
    podCIDRs: [10.244.0.0/16, "fd00:10:244::/56"]
    serviceCIDRs: [10.96.0.0/12, "fd00:10:96::/108"]
  controlPlane:
    vmSize: Standard_D2s_v5
  nodePools:
    - name: workers
      vmSize: Standard_D4s_v5
