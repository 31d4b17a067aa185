apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -staging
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
        controlPlane: { count: 1 }
        nodePools:
          - { name: system, count: 1 }
