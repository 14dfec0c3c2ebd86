# The nightly benchmark in one pod, with its history on a volume. See docs/deployment.md.
# Push the image to your registry and name it below, then: kubectl apply -f docker/cronjob.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: sweeper-nights}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 20Gi}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: sweeper-nightly}
spec:
  schedule: "17 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      activeDeadlineSeconds: 72000  # so that a night that hangs does not block the next
      backoffLimit: 2  # an interrupted night goes on where it stopped
      podFailurePolicy:
        rules:
          # Failed trials, bad input and a regression are answers, which a retry could only hide.
          - action: FailJob
            onExitCodes: {operator: In, values: [1, 2, 3]}
      template:
        spec:
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            fsGroup: 1000
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: nightly
              image: registry.example.com/sweeper:cpu
              command: [sweeper, nightly, search_spaces/nightly.yaml]
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              resources: {limits: {cpu: "4", memory: 12Gi}}
              volumeMounts:
                - {name: sweeps, mountPath: /work/sweeps}
                - {name: shm, mountPath: /dev/shm}  # Ray's object store
          volumes:
            - name: sweeps
              persistentVolumeClaim: {claimName: sweeper-nights}
            - name: shm
              emptyDir: {medium: Memory}
