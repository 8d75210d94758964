# What kwok does in place of a kubelet.
metadata: {name: node-ready}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: NotIn, values: ["True"]}
      - {key: '.metadata.annotations["closedloop/not-ready"]', operator: DoesNotExist}
  next:
    statusTemplate: |
      conditions:
        - {type: Ready, status: "True", reason: KubeletReady, lastTransitionTime: {{ Now | Quote }}}
        - {type: MemoryPressure, status: "False"}
        - {type: DiskPressure, status: "False"}
        - {type: PIDPressure, status: "False"}
---
metadata: {name: node-not-ready}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: In, values: ["True"]}
      - {key: '.metadata.annotations["closedloop/not-ready"]', operator: Exists}
  next:
    statusTemplate: |
      conditions: [{type: Ready, status: "False", reason: KubeletNotReady, lastTransitionTime: {{ Now | Quote }}}]
---
metadata: {name: pod-start}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending]}
  delay:
    durationMilliseconds: 1000
    durationFrom: {expressionFrom: '.metadata.annotations["closedloop/start-time"]'}
  next:
    statusTemplate: |
      {{ $ready := not (index (or .metadata.annotations dict) "closedloop/not-ready") }}
      phase: Running
      {{ $started := Now }}
      {{ range .status.conditions }}{{ if eq .type "PodScheduled" }}{{ $started = .lastTransitionTime }}{{ end }}{{ end }}
      startTime: {{ $started | Quote }}
      conditions:
        - type: Ready
          status: {{ if $ready }}"True"{{ else }}"False"{{ end }}
          lastTransitionTime: {{ Now | Quote }}
      containerStatuses:
      {{ range .spec.containers }}
        - {name: {{ .name | Quote }}, image: {{ .image | Quote }}, ready: {{ $ready }}, state: {running: {startedAt: {{ Now | Quote }}}}}
      {{ end }}
---
metadata: {name: pod-stop}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
      - {key: .status.phase, operator: In, values: [Pending, Running]}
  next:
    statusTemplate: |
      phase: Failed
      conditions: [{type: Ready, status: "False", lastTransitionTime: {{ Now | Quote }}}]
---
metadata: {name: pod-delete}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
      - {key: .status.phase, operator: In, values: [Failed, Succeeded]}
  next:
    delete: true
