# The noise study on 8 GPUs, for KubeRay 1.6 or newer. See docs/deployment.md.
# Push the CUDA image to your registry and name it below, then: kubectl apply -f docker/rayjob.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: sweeper-sweeps}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 200Gi}}
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: sweeper}
spec:
  entrypoint: sweeper run search_spaces/random_synds.yaml --address auto --gpus 8 --wait-for-nodes 1800
  backoffLimit: 2  # each try gets a new cluster, and goes on from what the volume holds
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions: {mode: token}  # KubeRay makes a Secret, and gives every pod RAY_AUTH_TOKEN from it
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}  # the head runs the driver, and no trials
      template:
        spec:
          securityContext: &user
            runAsNonRoot: true
            runAsUser: 1000
            fsGroup: 1000
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: head
              image: &image registry.example.com/sweeper:cuda
              securityContext: &unprivileged
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              resources: {limits: {cpu: "4", memory: 32Gi}}
              volumeMounts: [{name: sweeps, mountPath: /work/sweeps}]
          volumes:
            - name: sweeps
              persistentVolumeClaim: {claimName: sweeper-sweeps}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            securityContext: *user
            containers:
              - name: worker
                image: *image
                securityContext: *unprivileged
                # Up to four trials share a GPU, and each takes a core.
                resources: {limits: {cpu: "16", memory: 64Gi, nvidia.com/gpu: "4"}}
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      securityContext: *user
      containers:
        - name: submitter
          image: *image
          securityContext: *unprivileged
          resources: {limits: {cpu: 500m, memory: 1Gi}}
