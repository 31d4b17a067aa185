# Each sort of identity for machines. The control plane's gets Contributor on the group, and a pool's Reader.
apiVersion: v1
kind: Secret
metadata:
  name: node-principal
stringData:
  password: change-me
---
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: node-identities
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  controlPlane:
    vmSize: Standard_D2s_v5
    identity: { type: SystemAssigned }
  nodePools:
    - name: made
      vmSize: Standard_D4s_v5
      identity: { type: UserAssigned }
    - name: existing
      vmSize: Standard_D4s_v5
      identity:
        type: UserAssigned
        id: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hub/providers/Microsoft.ManagedIdentity/userAssignedIdentities/puller
    - name: principal
      vmSize: Standard_D4s_v5
      identity:
        type: ServicePrincipal
        tenantID: 11111111-1111-4111-8111-111111111111
        clientID: 33333333-3333-4333-8333-333333333333
        objectID: 44444444-4444-4444-8444-444444444444
        clientSecret:
          secretRef: { name: node-principal, key: password } # or keyVault: /subscriptions/.../secrets/NAME
