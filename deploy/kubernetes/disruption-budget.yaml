apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: incrd
  labels:
    app.kubernetes.io/name: incrd
spec:
  # Two of three nodes are a quorum, so a drain or update.sh may take only one at a time.
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: incrd
