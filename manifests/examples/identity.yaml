# Signs in as an application that trusts the operator's service account. No secret is stored.
# The shipped Deployment accepts this type only from azurecluster-system.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureClusterIdentity
metadata:
  name: platform
  namespace: azurecluster-system
spec:
  type: WorkloadIdentity
  tenantID: 11111111-1111-4111-8111-111111111111
  clientID: 22222222-2222-4222-8222-222222222222
  allowedNamespaces: {} # Any namespace may use it. Narrow this with list or selector.
---
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: with-identity
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  identityRef:
    name: platform
    namespace: azurecluster-system
  kubernetes:
    version: 1.34.3
  controlPlane:
    vmSize: Standard_D2s_v5
