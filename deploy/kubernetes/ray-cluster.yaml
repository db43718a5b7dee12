# Needs the KubeRay operator, and the secret and image that docs/operations.md describes.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: engplvm-ray
spec:
  rayVersion: "2.61.0"
  enableInTreeAutoscaling: true
  autoscalerOptions:
    idleTimeoutSeconds: 60
    env: &environment
      - name: RAY_AUTH_MODE
        value: token
      - name: RAY_AUTH_TOKEN
        valueFrom:
          secretKeyRef: {name: engplvm, key: ray-token}
      - name: RAY_USAGE_STATS_ENABLED
        value: "0"
      - name: RAY_USAGE_STATS_REPORT_URL
        value: ""
      - name: RAY_ENABLE_UV_RUN_RUNTIME_ENV
        value: "0"
      - name: RAY_health_check_period_ms  # with the next, a silent node is lost in 15 s
        value: "1000"
      - name: RAY_health_check_timeout_ms
        value: "2000"
      - name: HOME  # holds ray_bootstrap_config.yaml, so the head asks no metadata address
        value: /home/engplvm
  headGroupSpec:
    rayStartParams:
      num-cpus: "0"
      include-dashboard: "false"
      object-store-memory: "1073741824"
    template:
      metadata:
        labels: &labels
          app.kubernetes.io/part-of: engplvm
      spec:
        securityContext: &non-root
          runAsNonRoot: true
          runAsUser: 1000
        containers:
          - name: ray-head
            image: engplvm:latest
            imagePullPolicy: IfNotPresent
            env: *environment
            ports:
              - {name: gcs-server, containerPort: 6379}
            resources:
              requests: {cpu: 500m, memory: 3Gi}
              limits: {memory: 3Gi}
            # KubeRay's own probes ask Ray's dashboard, which is off.
            readinessProbe:
              tcpSocket: {port: 6379}
            livenessProbe:
              tcpSocket: {port: 6379}
              initialDelaySeconds: 60
  workerGroupSpecs:
    - groupName: workers
      replicas: 1
      minReplicas: 0
      maxReplicas: 50
      rayStartParams:
        num-cpus: "4"
        num-gpus: "0"
        node-manager-port: "6380"
        object-store-memory: "2147483648"
      template:
        metadata:
          labels: *labels
        spec:
          restartPolicy: Never  # the autoscaler takes each pod for one node, and replaces it
          automountServiceAccountToken: false
          securityContext: *non-root
          containers:
            - name: ray-worker
              image: engplvm:latest
              imagePullPolicy: IfNotPresent
              env: *environment
              resources:
                requests: {cpu: "4", memory: 14Gi}
                limits: {memory: 14Gi}
              readinessProbe:
                tcpSocket: {port: 6380}
              livenessProbe:
                tcpSocket: {port: 6380}
                initialDelaySeconds: 60
