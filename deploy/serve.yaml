# Runs `poolguard serve` on the cluster that it is in. Name your own image below, and then:
#
#   kubectl apply -f docs/policies/kubernetes-read-only.yaml -f deploy/serve.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: poolguard
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: poolguard, namespace: poolguard}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: poolguard-serve}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: poolguard-read-only}
subjects:
  - {kind: ServiceAccount, name: poolguard, namespace: poolguard}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: poolguard-serve, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: poolguard-read-only}
subjects:
  - {kind: ServiceAccount, name: poolguard, namespace: poolguard}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: poolguard, namespace: poolguard}
data:
  # Add your clouds' sources here, and their logins to the container.
  config.yaml: |
    version: 1
    sources:
      - {cloud: kube}
  # The context's name is the cluster's in the metrics.
  kubeconfig: |
    apiVersion: v1
    kind: Config
    current-context: local
    contexts:
      - {name: local, context: {cluster: local, user: poolguard}}
    clusters:
      - name: local
        cluster:
          server: https://kubernetes.default.svc
          certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
    users:
      - {name: poolguard, user: {tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: poolguard, namespace: poolguard}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: poolguard}
  template:
    metadata:
      labels: {app.kubernetes.io/name: poolguard}
    spec:
      serviceAccountName: poolguard
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: poolguard
          # No image is published. docs/install.md says how to build one.
          image: registry.example/poolguard:VERSION
          args: [serve, "--listen=:9464", --config=/etc/poolguard/config.yaml, --kubeconfig=/etc/poolguard/kubeconfig]
          env:
            # serve stores nothing. With no emptyDir, its pod never keeps the autoscaler from removing a node.
            - {name: XDG_STATE_HOME, value: /nonexistent}
          ports:
            - {name: metrics, containerPort: 9464}
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/poolguard, readOnly: true}
      volumes:
        - {name: config, configMap: {name: poolguard}}
---
apiVersion: v1
kind: Service
metadata:
  name: poolguard
  namespace: poolguard
  labels: {app.kubernetes.io/name: poolguard}
spec:
  selector: {app.kubernetes.io/name: poolguard}
  ports:
    - {name: metrics, port: 9464, targetPort: metrics}
