groups:
  - name: filterd
    rules:
      - alert: FilterdDown
        expr: up{job="filterd"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: filterd on {{ $labels.instance }} does not answer, so mail waits or passes unfiltered.
          action: Run `filterd doctor` there, and read `journalctl -u filterd`.

      - alert: FilterdNotScraped
        expr: absent(up{job="filterd"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Prometheus has no filterd target, so no other alert can fire.
          action: Add the `filterd` job of prometheus.yml, under that name.

      - alert: FilterdStoreDown
        expr: filterd_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis. Mail is scored from its copy, and feedback waits."
          action: Bring Redis back; `filterd doctor` names the cause. Do not restart filterd, which would lose its copy.

      - alert: FilterdStoreLost
        expr: filterd_store_lost == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Redis no longer holds the model that {{ $labels.instance }} scores with.
          action: Run `filterd restore FILE` with the last backup, or `filterd reset`. Do not restart filterd first.

      - alert: FilterdStoreDamaged
        expr: filterd_store_damaged == 1
        labels: {severity: critical}
        annotations:
          summary: The store's files on {{ $labels.instance }} were damaged. What could be read is in use, and lessons may be lost.
          action: Read `filterd status`. Then run `filterd restore --replace FILE`, or `filterd verify --accept-loss`.

      - alert: FilterdSettingsDiffer
        expr: filterd_settings_differ == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has another budget or other model settings than its store."
          action: "`filterd status` there names the setting. Mend the config, or change the store with `filterd budget` or `filterd adopt`."

      - alert: FilterdUntrained
        expr: filterd_model_trained == 0 and filterd_store_up == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no trained model, so mail passes unscored."
          action: Run `filterd train --ham PATH --spam PATH`.

      - alert: FilterdPaused
        expr: max by (job) (filterd_paused) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: filterd is paused, so all mail passes untagged.
          action: Run `filterd resume` once the model is mended.

      - alert: FilterdModelLagging
        expr: filterd_model_lag_seconds > 30 and filterd_store_up == 1 and filterd_store_lost == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A worker on {{ $labels.instance }} is behind the store, and misses new lessons.
          action: Look for a starved CPU or a slow Redis, and let any large `filterd train` finish.

      - alert: FilterdRelayErrors
        expr: rate(filterd_errors_total{stage="relay"}[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps failing to hand mail to the next hop, and tells senders to try again."
          action: Run `filterd doctor`, and read the next hop's log.

      - alert: FilterdFeedbackDeferred
        expr: rate(filterd_feedback_total{result="deferred"}[15m]) > 0 unless on (job, instance) filterd_paused == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps deferring users' reports."
          action: "The log's `feedback result=deferred` lines give the cause: Redis down or full, or a user over `reports_per_hour`."

      - alert: FilterdWorkerRestarts
        expr: increase(filterd_worker_restarts_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A worker on {{ $labels.instance }} died or hung, and was replaced.
          action: Find `a worker ended` in the log. If the kernel killed it for memory, lower `max_in_flight` or `workers`.

      - alert: FilterdReloadFailed
        expr: increase(filterd_errors_total{stage="reload"}[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its config. The old rules run on, but a restart would fail."
          action: Mend the mistake that `filterd doctor` names, and reload again.

      - alert: FilterdInternalErrors
        expr: sum by (job, instance) (increase(filterd_errors_total{stage=~"door|score"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: filterd on {{ $labels.instance }} failed on a message, which was deferred or passed unscored.
          action: Report the log's `unexpected failure` line as a bug.

      - alert: FilterdOverloaded
        expr: sum by (job, instance) (rate(filterd_refusals_total{limit=~"connections|in_flight"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps turning clients away for lack of room."
          action: Look for a slow next hop. Otherwise raise `workers`, `max_connections` or `max_in_flight`.

      - alert: FilterdFalsePositivesRising
        expr: |
          (
            sum by (job) (
              increase(filterd_corrections_total{mistake="false_positive"}[3h])
              or max by (job) (increase(filterd_sync_messages_total{what="rescued"}[3h]))
            ) >= 5
          )
            > 0.005 * sum by (job) (increase(filterd_messages_total{verdict=~"ham|unsure"}[3h]))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Users have rescued more than 1 in 200 wanted messages from Junk in three hours.
          action: Look for wrong lessons with `filterd lessons --since 1d`, and `filterd undo` them. `filterd pause` stops the harm meanwhile.

      - alert: FilterdRedisNearlyFull
        expr: max by (job) (filterd_redis_used_bytes / (filterd_redis_max_bytes > 0)) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Redis has used over 90% of its maxmemory. When it is full, feedback waits.
          action: Raise `maxmemory`, lower `history_size`, or run `filterd budget SIZE`.

      - alert: FilterdHoldingFails
        expr: sum by (job, instance) (increase(filterd_hold_failures_total{cause=~"full|store"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not hold some spam, so it tagged and delivered it."
          action: Find `cannot hold mail` in the log. Mend Redis, or raise `held_size` or `maxmemory`.

      - alert: FilterdHeldNearlyFull
        expr: max by (job) (filterd_held_used_ratio) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Held mail takes over 80% of `held_size`. What does not fit will be tagged and delivered.
          action: Raise `held_size` or `hold_at`, or lower `held_age`.

      - alert: FilterdSyncStalled
        expr: time() - max by (job) (filterd_sync_last_pass_timestamp_seconds > 0) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: No pass over the mailboxes has finished for six hours, so the model no longer follows your mail.
          action: Look at `journalctl -u filterd-sync`, and check that `filterd-sync.timer` is running.

      - alert: FilterdSyncUnreadable
        expr: max by (job) (filterd_sync_mailboxes{state="unreadable"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} mailboxes cannot be read, so their users' moves are not learned."
          action: "`journalctl -u filterd-sync` names each one, with the cause."

      - alert: FilterdBudgetEvicting
        expr: sum by (job) (increase(filterd_evictions_total[1h])) > 0
        labels: {severity: info}
        annotations:
          summary: The oldest lessons are being dropped to stay inside the budget.
          action: See which share is full in `filterd status`. Raise `budget` to remember more, or leave it if that is enough.
