# Alert rules for `poolguard serve`. Summaries hold no text that an operator typed.
groups:
  - name: poolguard
    rules:
      - alert: PoolguardFreezeForgotten
        expr: max by (source, cloud, cluster, pool) (poolguard_pool_health{reason="frozen-forgotten"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }}/{{ $labels.cluster }}/{{ $labels.pool }} is frozen, and nobody is working on it"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardfreezeforgotten
      - alert: PoolguardFrozenPoolShrank
        expr: max by (source, cloud, cluster, pool) (poolguard_pool_health{reason="below-frozen-size"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }}/{{ $labels.cluster }}/{{ $labels.pool }} is frozen, and has fallen below its frozen size"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardfrozenpoolshrank
      - alert: PoolguardRollStalled
        expr: max by (source, cloud, cluster, pool) (poolguard_pool_health{reason="roll-stalled"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The roll of {{ $labels.source }}/{{ $labels.cluster }}/{{ $labels.pool }} is stalled"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardrollstalled
      - alert: PoolguardRollFailed
        expr: max by (source, cloud, cluster, pool) (poolguard_pool_health{reason="upgrade-failed"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The last operation on {{ $labels.source }}/{{ $labels.cluster }}/{{ $labels.pool }} has failed"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardrollfailed
      - alert: PoolguardPoolAtMaximum
        expr: max by (source, cloud, cluster, pool) (poolguard_pool_health{reason=~"at-maximum|at-limit", severity="error"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.source }}/{{ $labels.cluster }}/{{ $labels.pool }} cannot grow, and pods are pending"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardpoolatmaximum
      - alert: PoolguardPoolCannotGrow
        expr: max by (source, cloud, cluster, pool) (poolguard_pool_health{reason=~"cannot-grow|below-desired", severity!="info"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }}/{{ $labels.cluster }}/{{ $labels.pool }} gets no new nodes"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardpoolcannotgrow
      - alert: PoolguardNodeSick
        expr: max by (source, cloud, cluster, pool) (poolguard_pool_sick_nodes > 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.source }}/{{ $labels.cluster }}/{{ $labels.pool }} has a sick node"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardnodesick
      - alert: PoolguardTerraformWouldShrink
        expr: >-
          max by (source, cloud, cluster, pool) (poolguard_pool_terraform_removed_nodes > 0)
          or max by (source, cloud, cluster, pool) (poolguard_pool_health{reason="terraform-shrinks"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The next Terraform apply would shrink {{ $labels.source }}/{{ $labels.cluster }}/{{ $labels.pool }}"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardterraformwouldshrink
      - alert: PoolguardSourceDown
        expr: max by (source) (poolguard_source_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Source {{ $labels.source }} does not answer"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardsourcedown
      - alert: PoolguardSupportEnding
        expr: >-
          max by (source, cloud, cluster) (poolguard_cluster_end_of_support_timestamp_seconds) - time() < 30 * 86400
          or max by (source, cloud, cluster) (poolguard_pool_health{reason="out-of-support"})
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Standard support of {{ $labels.source }}/{{ $labels.cluster }} ends within 30 days, or has ended"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardsupportending
      - alert: PoolguardTerraformUnreadable
        expr: max(poolguard_terraform_read_errors) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A Terraform directory cannot be read, so a shrink could go unseen"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardterraformunreadable
      - alert: PoolguardAbsent
        expr: absent(poolguard_source_up)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "No poolguard is being scraped"
          runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardabsent
