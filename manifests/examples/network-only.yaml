# Without controlPlane, only the network is made.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: network
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
