apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: engplvm
spec:
  serviceName: engplvm
  replicas: 1  # one process owns the store
  selector:
    matchLabels:
      app.kubernetes.io/name: engplvm
  template:
    metadata:
      labels:
        app.kubernetes.io/name: engplvm
        app.kubernetes.io/part-of: engplvm
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
      containers:
        - name: api
          image: engplvm:latest
          imagePullPolicy: IfNotPresent
          args: [engplvm, serve]
          env:
            - name: ENGPLVM_RAY_ADDRESS
              value: engplvm-ray-head-svc:6379
            - name: ENGPLVM_TOKEN
              valueFrom:
                secretKeyRef: {name: engplvm, key: api-token}
            - name: RAY_AUTH_TOKEN
              valueFrom:
                secretKeyRef: {name: engplvm, key: ray-token}
          ports:
            - {name: http, containerPort: 8000}
          resources:
            requests: {cpu: "1", memory: 8Gi}
            limits: {memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            initialDelaySeconds: 60
            timeoutSeconds: 10
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 3Gi}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: engplvm
spec:
  selector:
    app.kubernetes.io/name: engplvm
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# Ray's token does not encrypt, so only the API's port is open to other pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: engplvm
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/part-of: engplvm
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/part-of: engplvm
    - ports:
        - port: 8000
