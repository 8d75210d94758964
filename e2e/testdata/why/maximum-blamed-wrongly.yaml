# A pool at its maximum, whose one pending pod is a DaemonSet's, which no new node helps (kubernetes/autoscaler#4613).
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: web-1
    labels: {cloud.ionos.com/nodepool-name: web}
- apiVersion: v1
  kind: Node
  metadata:
    name: web-2
    labels: {cloud.ionos.com/nodepool-name: web}
- apiVersion: v1
  kind: Node
  metadata:
    name: web-3
    labels: {cloud.ionos.com/nodepool-name: web}
- apiVersion: v1
  kind: Node
  metadata:
    name: web-4
    labels: {cloud.ionos.com/nodepool-name: web}
- apiVersion: v1
  kind: Node
  metadata:
    name: web-5
    labels: {cloud.ionos.com/nodepool-name: web}
- apiVersion: v1
  kind: Node
  metadata:
    name: web-6
    labels: {cloud.ionos.com/nodepool-name: web}
- apiVersion: v1
  kind: Node
  metadata:
    name: web-7
    labels: {cloud.ionos.com/nodepool-name: web}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: hog, namespace: shop}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: hog}
    template:
      metadata:
        labels: {app: hog}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 7800m}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: hog-7d9
    namespace: shop
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: hog, controller: true}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: hog}
    template:
      metadata:
        labels: {app: hog}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 7800m}
- apiVersion: v1
  kind: Pod
  metadata:
    name: hog-7d9-0
    namespace: shop
    labels: {app: hog}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: hog-7d9, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 7800m}
    nodeName: web-1
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: backup, namespace: shop}
  spec:
    selector:
      matchLabels: {app: backup}
    template:
      metadata:
        labels: {app: backup}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 500m}
- apiVersion: v1
  kind: Pod
  metadata:
    name: backup-0
    namespace: shop
    labels: {app: backup}
    ownerReferences:
    - {apiVersion: apps/v1, kind: DaemonSet, name: backup, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 500m}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values: [web-1]
  status:
    phase: Pending
    conditions:
    - {type: PodScheduled, status: 'False', reason: Unschedulable, message: '0/7 nodes are available: 1 Insufficient cpu.', lastTransitionTime: AGO(45)}
- apiVersion: v1
  kind: Pod
  metadata:
    name: backup-1
    namespace: shop
    labels: {app: backup}
    ownerReferences:
    - {apiVersion: apps/v1, kind: DaemonSet, name: backup, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 500m}
    nodeName: web-2
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: backup-2
    namespace: shop
    labels: {app: backup}
    ownerReferences:
    - {apiVersion: apps/v1, kind: DaemonSet, name: backup, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 500m}
    nodeName: web-3
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: backup-3
    namespace: shop
    labels: {app: backup}
    ownerReferences:
    - {apiVersion: apps/v1, kind: DaemonSet, name: backup, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 500m}
    nodeName: web-4
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: backup-4
    namespace: shop
    labels: {app: backup}
    ownerReferences:
    - {apiVersion: apps/v1, kind: DaemonSet, name: backup, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 500m}
    nodeName: web-5
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: backup-5
    namespace: shop
    labels: {app: backup}
    ownerReferences:
    - {apiVersion: apps/v1, kind: DaemonSet, name: backup, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 500m}
    nodeName: web-6
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: backup-6
    namespace: shop
    labels: {app: backup}
    ownerReferences:
    - {apiVersion: apps/v1, kind: DaemonSet, name: backup, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 500m}
    nodeName: web-7
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
