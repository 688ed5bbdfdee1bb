apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# init-job.yaml is left out on purpose; it says why.
resources:
  - services.yaml
  - statefulset.yaml
  - disruption-budget.yaml
