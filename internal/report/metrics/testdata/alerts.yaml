# Each alert is silent within its waiting time, and then fires for the sick series alone.
rule_files: [../../../../deploy/poolguard.rules.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="web", reason="frozen-forgotten", severity="warning"}', values: 1x130}
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="fresh", reason="frozen", severity="info"}', values: 1x130}
    alert_rule_test:
      - {alertname: PoolguardFreezeForgotten, eval_time: 9m, exp_alerts: []}
      - alertname: PoolguardFreezeForgotten
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, source: eks, cloud: eks, cluster: prod, pool: web}
            exp_annotations:
              summary: "eks/prod/web is frozen, and nobody is working on it"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardfreezeforgotten
  - interval: 1m
    input_series:
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="web", reason="roll-stalled", severity="warning"}', values: 1x130}
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="freed", reason="roll-stalled", severity="warning"}', values: 1x5 stale}
    alert_rule_test:
      - {alertname: PoolguardRollStalled, eval_time: 14m, exp_alerts: []}
      - alertname: PoolguardRollStalled
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, source: eks, cloud: eks, cluster: prod, pool: web}
            exp_annotations:
              summary: "The roll of eks/prod/web is stalled"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardrollstalled
  - interval: 1m
    input_series:
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="web", reason="upgrade-failed", severity="error"}', values: 1x130}
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="rolling", reason="upgrading", severity="info"}', values: 1x130}
    alert_rule_test:
      - {alertname: PoolguardRollFailed, eval_time: 1m, exp_alerts: []}
      - alertname: PoolguardRollFailed
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, source: eks, cloud: eks, cluster: prod, pool: web}
            exp_annotations:
              summary: "The last operation on eks/prod/web has failed"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardrollfailed
  - interval: 1m
    input_series:
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="web", reason="at-maximum", severity="error"}', values: 1x130}
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="calm", reason="at-maximum", severity="info"}', values: 1x130}
    alert_rule_test:
      - {alertname: PoolguardPoolAtMaximum, eval_time: 9m, exp_alerts: []}
      - alertname: PoolguardPoolAtMaximum
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, source: eks, cloud: eks, cluster: prod, pool: web}
            exp_annotations:
              summary: "eks/prod/web cannot grow, and pods are pending"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardpoolatmaximum
  - interval: 1m
    input_series:
      - {series: 'poolguard_pool_terraform_removed_nodes{source="eks", cloud="eks", cluster="prod", pool="web"}', values: 2x130}
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="web", reason="terraform-shrinks", severity="error"}', values: 1x130}
      - {series: 'poolguard_pool_terraform_removed_nodes{source="eks", cloud="eks", cluster="prod", pool="safe"}', values: 0x130}
    alert_rule_test:
      - {alertname: PoolguardTerraformWouldShrink, eval_time: 14m, exp_alerts: []}
      - alertname: PoolguardTerraformWouldShrink
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, source: eks, cloud: eks, cluster: prod, pool: web}
            exp_annotations:
              summary: "The next Terraform apply would shrink eks/prod/web"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardterraformwouldshrink
  - interval: 1m
    input_series:
      - {series: 'poolguard_source_up{source="eks"}', values: 0x130}
      - {series: 'poolguard_source_up{source="gke"}', values: 1x130}
    alert_rule_test:
      - {alertname: PoolguardSourceDown, eval_time: 9m, exp_alerts: []}
      - alertname: PoolguardSourceDown
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, source: eks}
            exp_annotations:
              summary: "Source eks does not answer"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardsourcedown
  - interval: 1m
    input_series:
      - {series: 'poolguard_cluster_end_of_support_timestamp_seconds{source="eks", cloud="eks", cluster="prod"}', values: 2000000x130}
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="web", reason="out-of-support", severity="warning"}', values: _x30 1x100}
      - {series: 'poolguard_cluster_end_of_support_timestamp_seconds{source="eks", cloud="eks", cluster="new"}', values: 9000000x130}
    alert_rule_test:
      - {alertname: PoolguardSupportEnding, eval_time: 59m, exp_alerts: []}
      - alertname: PoolguardSupportEnding
        eval_time: 62m
        exp_alerts:
          - exp_labels: {severity: warning, source: eks, cloud: eks, cluster: prod}
            exp_annotations:
              summary: "Standard support of eks/prod ends within 30 days, or has ended"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardsupportending
  - interval: 1m
    input_series:
      - {series: 'poolguard_terraform_read_errors{}', values: 1x130}
    alert_rule_test:
      - {alertname: PoolguardTerraformUnreadable, eval_time: 29m, exp_alerts: []}
      - alertname: PoolguardTerraformUnreadable
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A Terraform directory cannot be read, so a shrink could go unseen"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardterraformunreadable
  - interval: 1m
    input_series:
      - {series: 'poolguard_source_up{source="eks"}', values: 1 stale}
    alert_rule_test:
      - {alertname: PoolguardAbsent, eval_time: 9m, exp_alerts: []}
      - alertname: PoolguardAbsent
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "No poolguard is being scraped"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardabsent
  - interval: 1m
    input_series:
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="web", reason="below-frozen-size", severity="error"}', values: 1x130}
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="fine", reason="frozen", severity="info"}', values: 1x130}
    alert_rule_test:
      - {alertname: PoolguardFrozenPoolShrank, eval_time: 1m, exp_alerts: []}
      - alertname: PoolguardFrozenPoolShrank
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, source: eks, cloud: eks, cluster: prod, pool: web}
            exp_annotations:
              summary: "eks/prod/web is frozen, and has fallen below its frozen size"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardfrozenpoolshrank
  - interval: 1m
    input_series:
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="web", reason="below-desired", severity="error"}', values: 1x130}
      - {series: 'poolguard_pool_health{source="eks", cloud="eks", cluster="prod", pool="fine", reason="below-desired", severity="info"}', values: 1x130}
    alert_rule_test:
      - {alertname: PoolguardPoolCannotGrow, eval_time: 9m, exp_alerts: []}
      - alertname: PoolguardPoolCannotGrow
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, source: eks, cloud: eks, cluster: prod, pool: web}
            exp_annotations:
              summary: "eks/prod/web gets no new nodes"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardpoolcannotgrow
  - interval: 1m
    input_series:
      - {series: 'poolguard_pool_sick_nodes{source="eks", cloud="eks", cluster="prod", pool="web"}', values: 1x130}
      - {series: 'poolguard_pool_sick_nodes{source="eks", cloud="eks", cluster="prod", pool="well"}', values: 0x130}
    alert_rule_test:
      - {alertname: PoolguardNodeSick, eval_time: 14m, exp_alerts: []}
      - alertname: PoolguardNodeSick
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, source: eks, cloud: eks, cluster: prod, pool: web}
            exp_annotations:
              summary: "eks/prod/web has a sick node"
              runbook_url: https://github.com/poolguard/poolguard/blob/main/docs/monitoring.md#poolguardnodesick
