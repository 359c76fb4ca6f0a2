# Each alert fires on the fault that it is for, and stays quiet on its harmless look-alike.
rule_files:
  - alerts.yml

evaluation_interval: 1m

tests:
  - name: a short gap in scrapes is forgiven, and a long one is not
    interval: 1m
    input_series:
      - {series: 'up{job="tolka"}', values: "1 0 1 0 0 0"}
    alert_rule_test:
      - {eval_time: 1m, alertname: TolkaDown}
      - eval_time: 5m
        alertname: TolkaDown
        exp_alerts: &down
          - exp_labels: {job: tolka, severity: critical}
            exp_annotations: {summary: "Tolka, or Ray's head, does not answer scrapes."}

  - name: a target that is missing altogether
    interval: 1m
    alert_rule_test:
      - {eval_time: 3m, alertname: TolkaDown, exp_alerts: *down}

  - name: a replica that is replaced, and one that is not
    interval: 1m
    input_series:
      - {series: 'tolka_replicas{deployment="encoder"}', values: "1 1 1 0 1"}
      - {series: 'tolka_replicas{deployment="decoder"}', values: "1 0 0 0 0"}
    alert_rule_test:
      - eval_time: 3m
        alertname: TolkaNoReplica
        exp_alerts:
          - exp_labels: {deployment: decoder, severity: critical}
            exp_annotations: {summary: "No decoder runs, so requests wait until their deadline."}

  - name: a chat server that restarts, and one that stays down
    interval: 1m
    input_series:
      - {series: 'tolka_chat_down{model="restarted"}', values: "0 1 1 0 0 0 0 0"}
      - {series: 'tolka_chat_down{model="gone"}', values: "0 2x7"}
    alert_rule_test:
      - {eval_time: 2m, alertname: TolkaChatServerDown}
      - eval_time: 7m
        alertname: TolkaChatServerDown
        exp_alerts:
          - exp_labels: {model: gone, severity: critical}
            exp_annotations: {summary: Calls to the server of gone fail.}

  - name: failures and refusals are told apart, and clients' mistakes are neither
    interval: 1m
    input_series:
      - {series: 'tolka_requests_total{instance="failing", status="200"}', values: 0+90x20}
      - {series: 'tolka_requests_total{instance="failing", status="500"}', values: 0+5x20}
      - {series: 'tolka_requests_total{instance="failing", status="504"}', values: 0+5x20}
      - {series: 'tolka_requests_total{instance="full", status="200"}', values: 0+75x20}
      - {series: 'tolka_requests_total{instance="full", status="503"}', values: 0+25x20}
      - {series: 'tolka_refusals_total{instance="full", reason="overloaded"}', values: 0+25x20}
      - {series: 'tolka_requests_total{instance="fine", status="429"}', values: 0+500x20}
      - {series: 'tolka_requests_total{instance="fine", status="500"}', values: 0+1x20}
      - {series: 'tolka_refusals_total{instance="fine", reason="rate_limited"}', values: 0+500x20}
      - {series: 'tolka_requests_total{instance="idle", status="500"}', values: 7+0x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: TolkaErrors
        exp_alerts:
          - exp_labels: {instance: failing, severity: critical}
            exp_annotations: {summary: 10% of requests fail or run out of time.}
      - eval_time: 15m
        alertname: TolkaOverloaded
        exp_alerts:
          - exp_labels: {instance: full, severity: warning}
            exp_annotations: {summary: 25% of requests are turned away with a 503.}

  - name: slow texts count, and slow files do not
    interval: 1m
    input_series:
      - {series: 'tolka_request_seconds_bucket{instance="slow", route="/translate", le="5.0"}', values: 0+80x20}
      - {series: 'tolka_request_seconds_bucket{instance="slow", route="/translate", le="10.0"}', values: 0+100x20}
      - {series: 'tolka_request_seconds_bucket{instance="slow", route="/translate", le="+Inf"}', values: 0+100x20}
      - {series: 'tolka_request_seconds_bucket{instance="fine", route="/translate/file", le="10.0"}', values: 0+0x20}
      - {series: 'tolka_request_seconds_bucket{instance="fine", route="/translate/file", le="+Inf"}', values: 0+100x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: TolkaSlow
        exp_alerts:
          - exp_labels: {instance: slow, severity: warning}
            exp_annotations: {summary: One translation in twenty takes over 5 seconds.}

  - name: a full KV cache matters only when segments wait
    interval: 1m
    input_series:
      - {series: 'tolka_kv_blocks{instance="tight", state="used"}', values: 95+0x20}
      - {series: 'tolka_kv_blocks{instance="tight", state="free"}', values: 5+0x20}
      - {series: 'tolka_queue_depth{instance="tight", stage="decoder"}', values: 30+0x20}
      - {series: 'tolka_kv_blocks{instance="fine", state="used"}', values: 95+0x20}
      - {series: 'tolka_kv_blocks{instance="fine", state="free"}', values: 5+0x20}
      - {series: 'tolka_queue_depth{instance="fine", stage="decoder"}', values: 0+0x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: TolkaKvCacheFull
        exp_alerts:
          - exp_labels: {instance: tight, severity: warning}
            exp_annotations: {summary: Segments wait for room in the decoders' KV cache.}

  - name: one lost replica gives a burst of retries, and a fault gives a stream
    interval: 1m
    input_series:
      - {series: 'tolka_retries_total{stage="encoder"}', values: 0+0x11 60+0x8}
      - {series: 'tolka_retries_total{stage="decoder"}', values: 0+4x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: TolkaRetrying
        exp_alerts:
          - exp_labels: {stage: decoder, severity: warning}
            exp_annotations: {summary: Segments keep being sent to the decoder again.}

  - name: a rolling update is no crash loop
    interval: 1m
    input_series:
      - {series: 'tolka_replicas{deployment="gateway"}', values: 8+0x30}
      - {series: 'tolka_replica_starts_total{deployment="gateway"}', values: 8+0x9 16+0x20}
      - {series: 'tolka_replicas{deployment="decoder"}', values: 2+0x30}
      - {series: 'tolka_replica_starts_total{deployment="decoder"}', values: 2+1x30}
    alert_rule_test:
      - eval_time: 30m
        alertname: TolkaReplicasRestarting
        exp_alerts:
          - exp_labels: {deployment: decoder, severity: warning}
            exp_annotations: {summary: Replicas of the decoder keep being replaced.}

  - name: Redis restarts, and Redis stays away
    interval: 1m
    input_series:
      - {series: 'tolka_redis_failures_total{instance="fine"}', values: 0+0x8 20 20}
      - {series: 'tolka_redis_failures_total{instance="alone"}', values: 0+120x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: TolkaRedisDown
        exp_alerts:
          - exp_labels: {instance: alone, severity: warning}
            exp_annotations: {summary: Redis does not answer. Translation goes on without the cache.}

  - name: jobs that move on, and one that is stuck
    interval: 1m
    input_series:
      - {series: 'tolka_oldest_job_seconds{instance="busy", status="queued"}', values: 600+0x130}
      - {series: 'tolka_oldest_job_seconds{instance="stuck", status="running"}', values: 0+60x130}
    alert_rule_test:
      - eval_time: 130m
        alertname: TolkaJobsWaiting
        exp_alerts:
          - exp_labels: {instance: stuck, severity: warning}
            exp_annotations: {summary: A job has been unfinished for over 2 hours.}

  - name: one bad file, some among many, and nothing but failures
    interval: 1m
    input_series:
      - {series: 'tolka_jobs_ended_total{instance="quiet", status="failed"}', values: 0 1+0x29}
      - {series: 'tolka_jobs_ended_total{instance="quiet", status="done"}', values: 0+0x30}
      - {series: 'tolka_jobs_ended_total{instance="busy", status="failed"}', values: 0+1x30}
      - {series: 'tolka_jobs_ended_total{instance="busy", status="done"}', values: 0+9x30}
      - {series: 'tolka_jobs_ended_total{instance="broken", status="failed"}', values: 0+1x30}
      - {series: 'tolka_jobs_ended_total{instance="broken", status="done"}', values: 0+0x30}
    alert_rule_test:
      - eval_time: 30m
        alertname: TolkaJobsFailing
        exp_alerts:
          - exp_labels: {instance: broken, severity: warning}
            exp_annotations: {summary: Most jobs fail.}
