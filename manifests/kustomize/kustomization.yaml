# Without this component, a patch of one pool drops all the others, and the operator deletes them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
openapi:
  path: openapi.json
configurations:
  - references.yaml
