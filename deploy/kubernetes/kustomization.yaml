# docs/kubernetes.md says which secrets to make first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: borescope
resources: [namespace.yaml, server.yaml, rbac.yaml, agent.yaml]
images:
  # The image that you built from the Dockerfile and pushed.
  - {name: borescope, newName: registry.example.com/borescope, newTag: v1}
