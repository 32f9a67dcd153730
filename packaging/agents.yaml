# A pool of agent pods, from the image of packaging/Dockerfile:
#
#   kubectl create namespace agents && kubectl apply -n agents -f packaging/agents.yaml
#   tend ps --host 'k8s://agents?selector=app=agent'
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: agent
spec:
  replicas: 3
  podManagementPolicy: Parallel
  serviceName: agent
  selector:
    matchLabels: { app: agent }
  template:
    metadata:
      labels: { app: agent }
      annotations:
        kubectl.kubernetes.io/default-container: agent
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # Keep this above the longest grace time and stop command of any process.
      terminationGracePeriodSeconds: 60
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: agent
          image: tend-agent
          imagePullPolicy: IfNotPresent
          # tend's budget is a share of the memory limit.
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 4Gi }
          readinessProbe:
            exec: { command: [tend, daemon, status] }
            periodSeconds: 10
            timeoutSeconds: 5
          # The keeper replaces a daemon that has died, so this is a last resort, and is patient.
          livenessProbe:
            exec: { command: [tend, daemon, status] }
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 6
          securityContext: &unprivileged
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts: &state
            - { name: state, mountPath: /var/lib/tend }
        # It only reads from the daemon, through the socket on the shared volume.
        - name: metrics
          image: tend-agent
          imagePullPolicy: IfNotPresent
          command: [tend, metrics, --listen, "0.0.0.0:9464"]
          ports:
            - { name: metrics, containerPort: 9464 }
          resources:
            requests: { cpu: 10m, memory: 16Mi }
            limits: { memory: 64Mi }
          securityContext: *unprivileged
          volumeMounts: *state
      volumes:
        # Logs and records outlast a restart of the container.
        - name: state
          emptyDir: {}
