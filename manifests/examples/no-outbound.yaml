# Machines reach only the VNet and Azure's own API, so programs and images come from your mirrors.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: no-outbound
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.34.3
    binariesURL: https://mirror.corp.example/kubernetes
    imageRepository: mirror.corp.example/images
  networkSpec:
    outbound: Blocked
    apiServerLB: { type: Internal }
  controlPlane:
    vmSize: Standard_D2s_v5
    files: &packages # For containerd.
      - path: /etc/apt/apt.conf.d/90proxy
        content: Acquire::http::Proxy "http://mirror.corp.example:3142";
  nodePools:
    - name: workers
      vmSize: Standard_D4s_v5
      files: *packages
