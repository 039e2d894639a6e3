apiVersion: v1
kind: Namespace
metadata:
  name: voxwire
---
# The store. Its file system must support flock across machines, as NFS 4 and CephFS do.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: store
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 1Ti }
---
apiVersion: v1
kind: Service
metadata:
  name: nodes
spec:
  clusterIP: None
  selector: { app: voxwire }
  ports:
    - { name: http, port: 8642 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: voxwire
spec:
  serviceName: nodes
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: voxwire }
  template:
    metadata:
      labels: { app: voxwire }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: voxwire
          image: voxwire
          # The printed URL holds the token, which must stay out of the logs.
          command: [sh, -c, exec voxwire serve >/dev/null]
          envFrom:
            - configMapRef: { name: settings }
          env:
            - { name: VOXWIRE_DATA, value: /data/store }
            - { name: VOXWIRE_CATALOGUE, value: /catalogue/catalogue.sqlite }
            - { name: VOXWIRE_DEVICE, value: cuda }
            - { name: VOXWIRE_TLS, value: "false" }
            - { name: VOXWIRE_BEHIND_TLS_PROXY, value: "true" }
            - { name: VOXWIRE_NO_PHANTOM, value: "true" }
          ports:
            - { name: http, containerPort: 8642 }
          resources:
            requests: { cpu: "4", memory: 8Gi, nvidia.com/gpu: 1 }
            limits: { memory: 32Gi, nvidia.com/gpu: 1 }
          # A new node first builds its catalogue from the store.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 900
          livenessProbe:
            httpGet: { path: /healthz, port: http }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: store, mountPath: /data }
            - { name: catalogue, mountPath: /catalogue }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: store
          persistentVolumeClaim: { claimName: store }
        - name: scratch
          emptyDir: {}
  volumeClaimTemplates:
    - metadata: { name: catalogue }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
# The nodes speak plain HTTP, so only the proxy may reach them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nodes
spec:
  podSelector:
    matchLabels: { app: voxwire }
  ingress:
    - from:
        - podSelector:
            matchLabels: { app: proxy }
