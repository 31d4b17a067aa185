apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -prod
resources:
  - ../base
components:
  - ../../kustomize
patches:
  - patch: |
      apiVersion: infrastructure.azurecluster.dev/v1beta1
      kind: AzureCluster
      metadata:
        name: shop
      spec:
        deletionProtection: true
        nodePools:
          - { name: apps, count: 12 }
