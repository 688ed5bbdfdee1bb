# For clients. It lists only the nodes that can issue an ordered ID.
apiVersion: v1
kind: Service
metadata:
  name: incrd
  labels:
    app.kubernetes.io/name: incrd
spec:
  selector:
    app.kubernetes.io/name: incrd
  ports:
    - {name: resp, port: 6379, targetPort: resp}
    - {name: http, port: 8080, targetPort: http}
---
# Gives each node a stable name, such as incrd-0.incrd-peers.
apiVersion: v1
kind: Service
metadata:
  name: incrd-peers
  labels:
    app.kubernetes.io/name: incrd
spec:
  clusterIP: None
  # No node is ready without a quorum, and no quorum forms without these names.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: incrd
  ports:
    - {name: resp, port: 6379, targetPort: resp}
    - {name: peer, port: 7379, targetPort: peer}
    - {name: http, port: 8080, targetPort: http}
