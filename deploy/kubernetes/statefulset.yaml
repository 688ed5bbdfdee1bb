# Needs a Secret named incrd with the keys password and peer-secret.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: incrd
  labels:
    app.kubernetes.io/name: incrd
spec:
  replicas: 3
  serviceName: incrd-peers
  # Starting in order would wait for ever for incrd-0, which cannot be ready alone.
  podManagementPolicy: Parallel
  # A rolling update of parallel pods deletes a healthy one while another is down,
  # and ignores the disruption budget. Run update.sh after changing the template.
  updateStrategy:
    type: OnDelete
  minReadySeconds: 5
  selector:
    matchLabels:
      app.kubernetes.io/name: incrd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: incrd
    spec:
      # The preStop pause, the handover and a last write. A kill skips numbers.
      terminationGracePeriodSeconds: 120
      # Service links would add INCRD_* variables, and those are read as flags.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # Otherwise every mount opens the private data folder to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          # Two nodes on one machine would lose the quorum together.
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: incrd
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: incrd
      containers:
        - name: incrd
          image: incrd:local
          args: [serve]
          env:
            - name: INCRD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: PEER_DOMAIN
              value: incrd-peers.$(POD_NAMESPACE).svc
            - name: INCRD_JOIN
              value: incrd-0.$(PEER_DOMAIN):7379,incrd-1.$(PEER_DOMAIN):7379,incrd-2.$(PEER_DOMAIN):7379
            - name: INCRD_LISTEN
              value: 0.0.0.0:6379
            - name: INCRD_ADVERTISE
              value: $(INCRD_NAME).$(PEER_DOMAIN):6379
            - name: INCRD_PEER_LISTEN
              value: 0.0.0.0:7379
            - name: INCRD_PEER_ADVERTISE
              value: $(INCRD_NAME).$(PEER_DOMAIN):7379
            - name: INCRD_HTTP
              value: 0.0.0.0:8080
            - name: INCRD_DATA
              value: /var/lib/incrd/data
            - name: INCRD_PASSWORD_FILE
              value: /etc/incrd/password
            - name: INCRD_PEER_SECRET_FILE
              value: /etc/incrd/peer-secret
            # These two go with the memory and the volume below; see docs/reference/deployment.md.
            - name: GOMEMLIMIT
              value: 1800MiB
            - name: INCRD_MAX_KEYS
              value: "10000000"
          ports:
            - {name: resp, containerPort: 6379}
            - {name: peer, containerPort: 7379}
            - {name: http, containerPort: 8080}
          # A start checks the data files and replays the log; allow ten minutes.
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 300
          # Never tied to the quorum: restarting the survivors cannot restore it.
          livenessProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # Includes the quorum, so that an update or a drain takes the next node
          # only when this one has rejoined and caught up.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 4
            failureThreshold: 3
          lifecycle:
            # Lets the Service stop sending new connections before the port closes.
            preStop:
              sleep: {seconds: 5}
          # No CPU limit: a throttled leader misses heartbeats and is deposed.
          # The memory is for the heap, the clients' buffers and the mapped files.
          resources:
            requests: {cpu: 500m, memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /var/lib/incrd}
            - {name: secrets, mountPath: /etc/incrd, readOnly: true}
      volumes:
        - name: secrets
          secret:
            secretName: incrd
            defaultMode: 0440
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
