# docs/monitoring.md says what to do about each. Test with: promtool test rules alerts_test.yml
groups:
  - name: tolka
    rules:
      - alert: TolkaDown
        expr: up{job="tolka"} == 0 or absent(up{job="tolka"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Tolka, or Ray's head, does not answer scrapes.

      - alert: TolkaNoReplica
        expr: tolka_replicas == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No {{ $labels.deployment }} runs, so requests wait until their deadline."

      - alert: TolkaErrors
        expr: |
          sum by (job, instance) (rate(tolka_requests_total{status=~"5..", status!="503"}[5m]))
            / sum by (job, instance) (rate(tolka_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail or run out of time."

      - alert: TolkaOverloaded
        expr: |
          sum by (job, instance) (rate(tolka_refusals_total{reason="overloaded"}[5m]))
            / sum by (job, instance) (rate(tolka_requests_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests are turned away with a 503."

      - alert: TolkaSlow
        expr: |
          histogram_quantile(0.95, sum by (job, instance, le) (
            rate(tolka_request_seconds_bucket{route="/translate"}[5m])
          )) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One translation in twenty takes over 5 seconds.

      - alert: TolkaKvCacheFull
        expr: |
          sum by (job, instance) (tolka_kv_blocks{state="used"})
            / sum by (job, instance) (tolka_kv_blocks) > 0.9
          and sum by (job, instance) (tolka_queue_depth{stage="decoder"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Segments wait for room in the decoders' KV cache.

      - alert: TolkaRetrying
        expr: rate(tolka_retries_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Segments keep being sent to the {{ $labels.stage }} again."

      - alert: TolkaReplicasRestarting
        # A rolling update starts each replica once, and so does scaling up.
        expr: increase(tolka_replica_starts_total[30m]) > max_over_time(tolka_replicas[30m]) + 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Replicas of the {{ $labels.deployment }} keep being replaced."

      - alert: TolkaRedisDown
        expr: rate(tolka_redis_failures_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis does not answer. Translation goes on without the cache.

      - alert: TolkaChatServerDown
        expr: tolka_chat_down > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Calls to the server of {{ $labels.model }} fail."

      - alert: TolkaJobsWaiting
        expr: max by (job, instance) (tolka_oldest_job_seconds) > 2 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A job has been unfinished for over 2 hours.

      - alert: TolkaJobsFailing
        # Not at the first failure, which is usually a damaged file.
        expr: |
          sum by (job, instance) (increase(tolka_jobs_ended_total{status="failed"}[30m])) >= 5
            > sum by (job, instance) (increase(tolka_jobs_ended_total{status="done"}[30m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Most jobs fail.
