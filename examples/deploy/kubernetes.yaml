# First: kubectl create secret generic researcher --from-env-file=.env
# That file needs bare NAME=value lines: kubectl keeps quotes, and a comment after a value, in the value.
# A writer in the cluster then uses RESEARCHER_URL=http://researcher:8000/a2a
apiVersion: apps/v1
kind: Deployment
metadata:
  name: researcher
spec:
  replicas: 3
  selector:
    matchLabels:
      app: researcher
  template:
    metadata:
      labels:
        app: researcher
    spec:
      terminationGracePeriodSeconds: 130 # above A2A_TIMEOUT, so that calls in flight finish
      containers:
        - name: researcher
          image: a2a-researcher:0.5 # push it to your registry, and name it here
          ports:
            - containerPort: 8000
          envFrom:
            - secretRef:
                name: researcher
          readinessProbe:
            tcpSocket: # past the image's --limit-concurrency, an HTTP probe would get a 503
              port: 8000
          resources:
            requests:
              cpu: 250m
              memory: 256Mi
            limits:
              # The image accepts 500 calls at once. If each is as large as possible, they need 4 GB.
              # If you lower this limit, also lower --limit-concurrency in the Dockerfile.
              memory: 5Gi
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
---
apiVersion: v1
kind: Service
metadata:
  name: researcher
spec:
  selector:
    app: researcher
  ports:
    - port: 8000
