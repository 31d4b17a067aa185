# Kubernetes settings: ranges, sign-in, encryption, component flags, an add-on's resources, and a tainted pool.
apiVersion: infrastructure.azurecluster.dev/v1beta1
kind: AzureCluster
metadata:
  name: settings
spec:
  location: swedencentral
  subscriptionID: 00000000-0000-0000-0000-000000000000
  kubernetes:
    version: 1.33.4
    podCIDRs: [192.168.0.0/16]
    serviceCIDRs: [172.16.0.0/20]
    dnsServiceIP: 172.16.0.53
    maxPods: 60
    kubeProxyMode: nftables
    encryptionAtRest: true
    oidc:
      issuerURL: https://login.example.com/my-tenant/v2.0
      clientID: kubernetes
      groupsClaim: groups
    apiServerConfig:
      --request-timeout: 30s
    controllerManagerConfig:
      --node-monitor-grace-period: 60s
    kubeletConfig:
      --eviction-hard: memory.available<250Mi,nodefs.available<10%
    addons:
      - name: coredns
        resources:
          requests: { cpu: 200m, memory: 128Mi }
  cloudProviderConfigOverrides:
    rateLimits:
      - name: defaultRateLimit
        config: { cloudProviderRateLimit: true, cloudProviderRateLimitQPS: 10, cloudProviderRateLimitBucket: 100 }
  controlPlane:
    vmSize: Standard_D2s_v5
    etcd:
      diskSizeGB: 512
  nodePools:
    - name: batch
      vmSize: Standard_D4s_v5
      labels:
        example.com/work: batch
      taints:
        - { key: example.com/work, value: batch, effect: NoSchedule }
      files:
        - path: /etc/sysctl.d/99-batch.conf
          content: |
            vm.max_map_count = 262144
      preKubeadmCommands:
        - sysctl --load=/etc/sysctl.d/99-batch.conf
