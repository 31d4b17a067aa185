# Images of each sort, a VM extension, and a certificate from a vault that is enabled for deployment.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: images
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  controlPlane:
    vmSize: Standard_D2s_v5
    image:
      computeGallery: { gallery: company, name: node, version: 1.34.3, resourceGroup: hub }
    extensions:
      - { name: monitor, publisher: Microsoft.Azure.Monitor, type: AzureMonitorLinuxAgent, version: "1.0" }
  nodePools:
    - name: hardened
      vmSize: Standard_D4s_v5
      image:
        marketplace: { publisher: example-vendor, offer: hardened-ubuntu, sku: noble-gen2, thirdPartyImage: true }
      vaultCertificates:
        - vaultID: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hub/providers/Microsoft.KeyVault/vaults/hub-vault
          certificateURL: https://hub-vault.vault.azure.net/secrets/proxy/0123456789abcdef0123456789abcdef
    - name: custom
      vmSize: Standard_D4s_v5
      acceleratedNetworking: false
      image:
        id: /subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/hub/providers/Microsoft.Compute/images/node
