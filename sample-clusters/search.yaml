# A new service for the sample `kubernetes`: five pods, each on its own node.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  namespace: shop
spec:
  replicas: 5
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
        - name: search
          image: shop/search:1.0
          resources:
            requests: {cpu: 1500m, memory: 4Gi}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: search}
---
apiVersion: v1
kind: Service
metadata:
  name: search
  namespace: shop
spec:
  selector: {app: search}
  ports: [{port: 80}]
