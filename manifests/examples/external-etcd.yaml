# The API servers use an etcd that you run. Put its CA, and their client certificate and key, in the Secret.
apiVersion: v1
kind: Secret
metadata:
  name: etcd-client
stringData:
  ca.crt: change-me
  tls.crt: change-me
  tls.key: change-me
---
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: external-etcd
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
  controlPlane:
    vmSize: Standard_D2s_v5
    etcd:
      external:
        endpoints: [https://etcd-0.example.com:2379, https://etcd-1.example.com:2379, https://etcd-2.example.com:2379]
        secretName: etcd-client
  nodePools:
    - name: workers
      vmSize: Standard_D4s_v5
