# Founds the cluster. Create it by hand, once, and keep it out of anything that
# applies manifests automatically: run after the volumes were lost, it would
# silently found a new cluster whose counters start again at 1.
apiVersion: batch/v1
kind: Job
metadata:
  name: incrd-init
spec:
  # init fails while a node is unreachable, and a rerun resumes. The deadline
  # ends the retries, so that a forgotten Job cannot act days later.
  backoffLimit: 100
  activeDeadlineSeconds: 1800
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        # Not "incrd", or the Services and the budget would count this pod.
        app.kubernetes.io/name: incrd-init
    spec:
      restartPolicy: OnFailure
      # Service links would add INCRD_* variables, and those are read as flags.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: init
          image: incrd:local
          # The client Service has no endpoints until this has succeeded.
          args: [init, --addr, "incrd-0.incrd-peers:6379", --password-file, /etc/incrd/password]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: secrets, mountPath: /etc/incrd, readOnly: true}
      volumes:
        - name: secrets
          secret:
            secretName: incrd
            defaultMode: 0440
            items:
              - {key: password, path: password}
