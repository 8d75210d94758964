# Five nodes stay at 1% requested, since each has a kube-system pod with no budget (kubernetes/autoscaler#525).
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
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: dns, namespace: kube-system}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: dns}
    template:
      metadata:
        labels: {app: dns}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 100m}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: dns-7d9
    namespace: kube-system
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: dns, controller: true}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: dns}
    template:
      metadata:
        labels: {app: dns}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 100m}
- apiVersion: v1
  kind: Pod
  metadata:
    name: dns-7d9-0
    namespace: kube-system
    labels: {app: dns}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: dns-7d9, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 100m}
    nodeName: web-1
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: metrics, namespace: kube-system}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: metrics}
    template:
      metadata:
        labels: {app: metrics}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 100m}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: metrics-7d9
    namespace: kube-system
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: metrics, controller: true}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: metrics}
    template:
      metadata:
        labels: {app: metrics}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 100m}
- apiVersion: v1
  kind: Pod
  metadata:
    name: metrics-7d9-0
    namespace: kube-system
    labels: {app: metrics}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: metrics-7d9, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 100m}
    nodeName: web-2
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: console, namespace: kube-system}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: console}
    template:
      metadata:
        labels: {app: console}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 100m}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: console-7d9
    namespace: kube-system
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: console, controller: true}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: console}
    template:
      metadata:
        labels: {app: console}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 100m}
- apiVersion: v1
  kind: Pod
  metadata:
    name: console-7d9-0
    namespace: kube-system
    labels: {app: console}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: console-7d9, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 100m}
    nodeName: web-3
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: events, namespace: kube-system}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: events}
    template:
      metadata:
        labels: {app: events}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 100m}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: events-7d9
    namespace: kube-system
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: events, controller: true}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: events}
    template:
      metadata:
        labels: {app: events}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 100m}
- apiVersion: v1
  kind: Pod
  metadata:
    name: events-7d9-0
    namespace: kube-system
    labels: {app: events}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: events-7d9, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 100m}
    nodeName: web-4
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: proxy, namespace: kube-system}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: proxy}
    template:
      metadata:
        labels: {app: proxy}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 100m}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: proxy-7d9
    namespace: kube-system
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: proxy, controller: true}
  spec:
    replicas: 1
    selector:
      matchLabels: {app: proxy}
    template:
      metadata:
        labels: {app: proxy}
      spec:
        containers:
        - name: main
          image: images.example/app:1
          resources:
            requests: {cpu: 100m}
- apiVersion: v1
  kind: Pod
  metadata:
    name: proxy-7d9-0
    namespace: kube-system
    labels: {app: proxy}
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: proxy-7d9, controller: true}
  spec:
    containers:
    - name: main
      image: images.example/app:1
      resources:
        requests: {cpu: 100m}
    nodeName: web-5
  status:
    phase: Running
    conditions:
    - {type: Ready, status: 'True'}
