# promtool test rules tests/deploy/alerts.yml
# In each case nothing fires at first, and later that one alert does.
rule_files:
  - ../../deploy/prometheus/filterd.rules.yml
evaluation_interval: 1m

tests:
  - name: FilterdDown
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x9 0x20}
    promql_expr_test:
      - {expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})', eval_time: 11m, exp_samples: []}
      - {expr: *firing, eval_time: 13m, exp_samples: [{labels: '{alertname="FilterdDown"}', value: 1}]}

  - name: FilterdNotScraped
    interval: 1m
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="FilterdNotScraped"}', value: 1}]}

  - name: FilterdStoreDown
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x20}
      - {series: 'filterd_store_up{job="filterd"}', values: 1x9 0x20}
      - {series: 'filterd_model_trained{job="filterd"}', values: 0x30}
      - {series: 'filterd_model_lag_seconds{job="filterd"}', values: 0x9 60+60x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 11m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="FilterdStoreDown"}', value: 1}]}

  - name: FilterdStoreLost
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x20}
      - {series: 'filterd_store_lost{job="filterd"}', values: 0x9 1x20}
      - {series: 'filterd_store_up{job="filterd"}', values: 1x30}
      - {series: 'filterd_model_lag_seconds{job="filterd"}', values: 0x9 60+60x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="FilterdStoreLost"}', value: 1}]}

  - name: FilterdStoreDamaged
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x20}
      - {series: 'filterd_store_damaged{job="filterd"}', values: 0x9 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="FilterdStoreDamaged"}', value: 1}]}

  - name: FilterdSettingsDiffer
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x20}
      - {series: 'filterd_settings_differ{job="filterd"}', values: 0x9 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 16m, exp_samples: [{labels: '{alertname="FilterdSettingsDiffer"}', value: 1}]}

  - name: FilterdUntrained
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x31}
      - {series: 'filterd_model_trained{job="filterd"}', values: 0x40}
      - {series: 'filterd_store_up{job="filterd"}', values: 1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 29m, exp_samples: []}
      - {expr: *firing, eval_time: 31m, exp_samples: [{labels: '{alertname="FilterdUntrained"}', value: 1}]}

  - name: FilterdPaused
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x16}
      - {series: 'filterd_paused{job="filterd"}', values: 0x9 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - {expr: *firing, eval_time: 16m, exp_samples: [{labels: '{alertname="FilterdPaused"}', value: 1}]}

  - name: FilterdModelLagging
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x16}
      - {series: 'filterd_model_lag_seconds{job="filterd"}', values: 20x9 45x20}
      - {series: 'filterd_store_up{job="filterd"}', values: 1x30}
      - {series: 'filterd_store_lost{job="filterd"}', values: 0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - {expr: *firing, eval_time: 16m, exp_samples: [{labels: '{alertname="FilterdModelLagging"}', value: 1}]}

  - name: FilterdRelayErrors
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x35}
      - {series: 'filterd_errors_total{job="filterd", stage="relay"}', values: 0x2 1x19 2+3x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="FilterdRelayErrors"}', value: 1}]}

  - name: FilterdFeedbackDeferred
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x42}
      - {series: 'filterd_feedback_total{job="filterd", result="deferred"}', values: 0+1x60}
      - {series: 'filterd_paused{job="filterd"}', values: 1x9 0x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 38m, exp_samples: []}
      - {expr: *firing, eval_time: 42m, exp_samples: [{labels: '{alertname="FilterdFeedbackDeferred"}', value: 1}]}

  - name: FilterdWorkerRestarts
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x11}
      - {series: 'filterd_worker_restarts_total{job="filterd"}', values: 0x9 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="FilterdWorkerRestarts"}', value: 1}]}

  - name: FilterdReloadFailed
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x11}
      - {series: 'filterd_errors_total{job="filterd", stage="reload"}', values: 0x9 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="FilterdReloadFailed"}', value: 1}]}

  - name: FilterdInternalErrors
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x11}
      - {series: 'filterd_errors_total{job="filterd", stage="score"}', values: 0x9 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="FilterdInternalErrors"}', value: 1}]}

  - name: FilterdOverloaded
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x28}
      - {series: 'filterd_refusals_total{job="filterd", limit="connections"}', values: 0x9 1+5x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 22m, exp_samples: []}
      - {expr: *firing, eval_time: 28m, exp_samples: [{labels: '{alertname="FilterdOverloaded"}', value: 1}]}

  - name: FilterdFalsePositivesRising
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x90}
      - {series: 'filterd_corrections_total{job="filterd", mistake="false_positive"}', values: 0x19 4x39 5x40}
      - {series: 'filterd_sync_messages_total{job="filterd", what="rescued"}', values: 0x19 4x39 5+5x40}
      - {series: 'filterd_messages_total{job="filterd", verdict="ham"}', values: 0+100x100}
    promql_expr_test:
      - {expr: *firing, eval_time: 55m, exp_samples: []}
      - {expr: *firing, eval_time: 90m, exp_samples: [{labels: '{alertname="FilterdFalsePositivesRising"}', value: 1}]}

  - name: FilterdRedisNearlyFull
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x32}
      - {series: 'filterd_redis_used_bytes{job="filterd"}', values: 95x40}
      - {series: 'filterd_redis_max_bytes{job="filterd"}', values: 0x19 100x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 32m, exp_samples: [{labels: '{alertname="FilterdRedisNearlyFull"}', value: 1}]}

  - name: FilterdHoldingFails
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x11}
      - {series: 'filterd_hold_failures_total{job="filterd", cause="size"}', values: 0+1x20}
      - {series: 'filterd_hold_failures_total{job="filterd", cause="full"}', values: 0x9 1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="FilterdHoldingFails"}', value: 1}]}

  - name: FilterdHeldNearlyFull
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x32}
      - {series: 'filterd_held_used_ratio{job="filterd"}', values: 0.7x19 0.9x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 32m, exp_samples: [{labels: '{alertname="FilterdHeldNearlyFull"}', value: 1}]}

  - name: FilterdSyncStalled
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x800}
      - {series: 'filterd_sync_last_pass_timestamp_seconds{job="filterd"}', values: 0x399 24000x400}
    promql_expr_test:
      - {expr: *firing, eval_time: 390m, exp_samples: []}
      - {expr: *firing, eval_time: 750m, exp_samples: []}
      - {expr: *firing, eval_time: 770m, exp_samples: [{labels: '{alertname="FilterdSyncStalled"}', value: 1}]}

  - name: FilterdSyncUnreadable
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x90}
      - {series: 'filterd_sync_mailboxes{job="filterd", state="unreadable"}', values: 0x9 2x80}
    promql_expr_test:
      - {expr: *firing, eval_time: 60m, exp_samples: []}
      - {expr: *firing, eval_time: 75m, exp_samples: [{labels: '{alertname="FilterdSyncUnreadable"}', value: 1}]}

  - name: FilterdBudgetEvicting
    interval: 1m
    input_series:
      - {series: 'up{job="filterd"}', values: 1x11}
      - {series: 'filterd_evictions_total{job="filterd"}', values: 0x9 40x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: [{labels: '{alertname="FilterdBudgetEvicting"}', value: 1}]}
