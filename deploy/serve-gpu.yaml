# Tolka on a Ray cluster of GPU nodes: serve deploy deploy/serve-gpu.yaml
# docs/cluster.md explains each choice, and how to start the cluster with no outbound calls.
# Start each node with RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S=360, which a Serve config cannot set:
# Ray otherwise gives a stopping node 30 s, and a request may take 300.

# The proxy and the gateways run on the head, so that losing a worker node fails no request.
# Behind a load balancer, use EveryNode and remove the gateways' `resources`.
proxy_location: HeadOnly
http_options:
  host: 0.0.0.0  # anyone who can reach the head can translate, unless TOLKA_API_KEYS is set
  port: 8000

applications:
  - name: tolka
    import_path: tolka.cluster.app:build
    route_prefix: /

    # Any setting. Ray logs these, so give keys and passwords as TOLKA_* variables on every node.
    args:
      device: cuda
      batch_tokens: 8192
      max_queued_characters: 500000

    runtime_env:
      env_vars:
        RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD: "0"  # saves two thread hops a call
        RAY_SERVE_REPLICA_AUTOSCALING_METRIC_PUSH_INTERVAL_S: "2"

    # A replica uses at most its num_gpus share of one GPU's memory; 1 gives it a whole GPU. Equal
    # shares pack in any order. An update starts new replicas before it drains the old ones, so
    # it waits for spare GPUs. With none, set max_surge_percent: 0 for both and expect a gap.
    # Under this policy, target_ongoing_requests counts segments in a replica, not calls.
    deployments:
      - name: Gateway
        ray_actor_options:
          num_cpus: 0
          resources: {"node:__internal_head__": 0.001}
        autoscaling_config:
          min_replicas: 1
          max_replicas: 4
          target_ongoing_requests: 128
          policy: {policy_function: "tolka.cluster.autoscaling:by_segments"}

      - name: Encoder
        ray_actor_options: {num_cpus: 1, num_gpus: 0.5}
        autoscaling_config:
          min_replicas: 1
          max_replicas: 4
          target_ongoing_requests: 256
          look_back_period_s: 15
          upscale_delay_s: 10
          downscale_delay_s: 120
          policy: {policy_function: "tolka.cluster.autoscaling:by_segments"}

      - name: Decoder
        ray_actor_options: {num_cpus: 1, num_gpus: 0.5}
        autoscaling_config:
          min_replicas: 1
          max_replicas: 8
          target_ongoing_requests: 192
          look_back_period_s: 15
          upscale_delay_s: 10
          downscale_delay_s: 120
          policy: {policy_function: "tolka.cluster.autoscaling:by_segments"}
