# Pods with addresses of the subnet, fixed addresses for the control plane, and private ways to a storage account.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: azure-cni
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
    networkPlugin: azure
    maxPods: 20
  networkSpec:
    subnets:
      - name: nodes
        role: node
        serviceEndpoints:
          - { service: Microsoft.Storage, locations: [swedencentral] }
        privateEndpoints:
          - name: blobs # The operator needs PrivateEndpointConnectionsApproval/action on the target.
            privateLinkServiceConnections:
              - privateLinkServiceID: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hub/providers/Microsoft.Storage/storageAccounts/files
                groupIDs: [blob]
  controlPlane:
    vmSize: Standard_D2s_v5
    firstStaticIP: 10.0.255.5
  nodePools:
    - name: workers
      vmSize: Standard_D4s_v5
