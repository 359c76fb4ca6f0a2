# Tolka on a Ray cluster of CPU nodes: serve deploy deploy/serve-cpu.yaml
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
      device: cpu

    runtime_env:
      env_vars:
        RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD: "0"  # saves two thread hops a call
        RAY_SERVE_REPLICA_AUTOSCALING_METRIC_PUSH_INTERVAL_S: "2"

    # An encoder or a decoder runs one thread for each whole CPU that it reserves, and at least
    # one. Under this policy, target_ongoing_requests counts segments in a replica, not calls.
    deployments:
      - name: Gateway
        ray_actor_options:
          num_cpus: 0
          resources: {"node:__internal_head__": 0.001}
        autoscaling_config:
          min_replicas: 1
          max_replicas: 4
          target_ongoing_requests: 256
          policy: {policy_function: "tolka.cluster.autoscaling:by_segments"}

      - name: Encoder
        ray_actor_options: {num_cpus: 1}
        autoscaling_config:
          min_replicas: 1
          max_replicas: 4
          target_ongoing_requests: 32
          look_back_period_s: 15
          upscale_delay_s: 10
          downscale_delay_s: 120
          policy: {policy_function: "tolka.cluster.autoscaling:by_segments"}

      - name: Decoder
        ray_actor_options: {num_cpus: 1}
        autoscaling_config:
          min_replicas: 1
          max_replicas: 8
          target_ongoing_requests: 48
          look_back_period_s: 15
          upscale_delay_s: 10
          downscale_delay_s: 120
          policy: {policy_function: "tolka.cluster.autoscaling:by_segments"}
