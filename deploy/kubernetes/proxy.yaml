apiVersion: v1
kind: Service
metadata:
  name: proxy
spec:
  type: LoadBalancer
  selector: { app: proxy }
  ports:
    - { name: https, port: 443, targetPort: 8443 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: proxy
spec:
  replicas: 2
  selector:
    matchLabels: { app: proxy }
  template:
    metadata:
      labels: { app: proxy }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 99
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: haproxy
          image: haproxy:2.8
          ports:
            - { name: https, containerPort: 8443 }
          resources:
            requests: { cpu: "2", memory: 512Mi }
          readinessProbe:
            tcpSocket: { port: https }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /usr/local/etc/haproxy }
            - { name: certificate, mountPath: /etc/voxwire }
      volumes:
        - name: settings
          configMap: { name: haproxy }
        - name: certificate
          secret: { secretName: proxy }
