apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cluster.yaml
configMapGenerator:
  - name: teams
    files: [teams.yaml]
