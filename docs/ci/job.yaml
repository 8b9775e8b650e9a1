# One campaign over four pods. Each leaves its report and its failures on the shared volume.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: simrun-fuzz
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: simrun-fuzz
spec:
  completionMode: Indexed
  completions: 4 # the N of --shard, below
  parallelism: 4
  # A shard that is evicted runs again. One that has reported a failure would only report it again.
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      - action: FailIndex
        onExitCodes:
          containerName: simrun
          operator: In
          values: [1, 2, 3]
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 60 # on SIGTERM, simrun saves what it has found
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        fsGroup: 65534
      containers:
        - name: simrun
          image: registry.example.com/simrun:latest
          command:
            - sh
            - -c
            - >-
              exec simrun fuzz --seeds "$SEEDS" --shard "$JOB_COMPLETION_INDEX/4"
              --out failures --json > "shard-$JOB_COMPLETION_INDEX.json"
          env:
            - name: SEEDS
              value: 1-1000000
          workingDir: /results
          resources:
            requests: { cpu: "4", memory: 1Gi }
            limits: { cpu: "4", memory: 1Gi } # simrun starts one job for each CPU of the limit
          volumeMounts:
            - name: results
              mountPath: /results
      volumes:
        - name: results
          persistentVolumeClaim:
            claimName: simrun-fuzz
