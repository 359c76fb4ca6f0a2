# Tolka on KubeRay 1.7. docs/deployment.md lists what it needs first: the image, two Redis
# servers and two Secrets.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: tolka
spec:
  excludeHeadPodFromServeSvc: true  # so that no request is lost with the head

  # A request may take 300 s (request_timeout). This delay, Ray's drain and the pods' grace period
  # all outlast it, and must rise with it. Their defaults are 60, 30 and 30 s.
  rayClusterDeletionDelaySeconds: 360

  # deploy/serve-cpu.yaml, with two of each replica so that one pod can be lost.
  serveConfigV2: |
    proxy_location: EveryNode
    http_options: {host: 0.0.0.0, port: 8000}
    applications:
      - name: tolka
        import_path: tolka.cluster.app:build
        route_prefix: /
        args:
          device: cpu
        runtime_env:
          env_vars:
            RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD: "0"
            RAY_SERVE_REPLICA_AUTOSCALING_METRIC_PUSH_INTERVAL_S: "2"
        deployments:
          - name: Gateway
            ray_actor_options: {num_cpus: 0.5}
            autoscaling_config:
              min_replicas: 2
              max_replicas: 4
              target_ongoing_requests: 256
              policy: {policy_function: "tolka.cluster.autoscaling:by_segments"}
          - name: Encoder
            ray_actor_options: {num_cpus: 1}
            autoscaling_config:
              min_replicas: 2
              max_replicas: 4
              target_ongoing_requests: 32
              look_back_period_s: 15
              upscale_delay_s: 10
              downscale_delay_s: 120
              policy: {policy_function: "tolka.cluster.autoscaling:by_segments"}
          - name: Decoder
            ray_actor_options: {num_cpus: 1}
            autoscaling_config:
              min_replicas: 2
              max_replicas: 8
              target_ongoing_requests: 48
              look_back_period_s: 15
              upscale_delay_s: 10
              downscale_delay_s: 120
              policy: {policy_function: "tolka.cluster.autoscaling:by_segments"}

  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions:
      mode: token  # KubeRay makes the token, and gives it to every Ray container

    # Serve adds replicas; when they do not fit, Ray's autoscaler adds pods.
    enableInTreeAutoscaling: true
    autoscalerOptions:
      version: v2
      idleTimeoutSeconds: 120
      securityContext: &unprivileged
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}

    # Workers go on translating while the head is replaced. This Redis must evict nothing, so it
    # is not the one that holds the cache.
    gcsFaultToleranceOptions:
      redisAddress: ray-redis:6379
      redisPassword:
        valueFrom:
          secretKeyRef: {name: ray-redis, key: password}

    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # no replica runs here
        object-store-memory: "200000000"
      template:
        spec:
          securityContext: &not-root
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          enableServiceLinks: false  # a Service named tolka would set TOLKA_PORT to tcp://...
          terminationGracePeriodSeconds: &grace 370
          containers:
            - name: ray-head
              image: &image tolka:cpu
              securityContext: *unprivileged
              # The image also holds ~/ray_bootstrap_config.yaml, which keeps Ray from asking cloud
              # metadata addresses. Mount nothing over the home folder itself.
              env: &variables
                - {name: RAY_USAGE_STATS_ENABLED, value: "0"}
                - {name: RAY_USAGE_STATS_REPORT_URL, value: "http://127.0.0.1:9/"}
                - {name: RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S, value: "360"}
              envFrom: &settings
                - secretRef: {name: tolka}  # TOLKA_API_KEYS and TOLKA_REDIS_URL
              ports:
                - {name: gcs, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
              resources:
                requests: {cpu: "1", memory: 4Gi}
                limits: {memory: 4Gi}
              # The raylet's health, and on the head that of Ray's control store too.
              startupProbe: &starting
                httpGet: &ray-health {path: /api/healthz, port: 52365}
                periodSeconds: 5
                timeoutSeconds: 5
                failureThreshold: 60
              livenessProbe: &alive
                httpGet: *ray-health
                periodSeconds: 10
                timeoutSeconds: 5
                failureThreshold: 12
              readinessProbe:
                httpGet: *ray-health
                periodSeconds: 5
                timeoutSeconds: 5

    workerGroupSpecs:
      - groupName: cpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 8  # the most replicas fit on 4; an update needs as many again
        rayStartParams:
          object-store-memory: "200000000"
        template:
          metadata:
            labels: {app.kubernetes.io/component: tolka-worker}
          spec:
            securityContext: *not-root
            enableServiceLinks: false
            terminationGracePeriodSeconds: *grace
            automountServiceAccountToken: false
            topologySpreadConstraints:
              - maxSkew: 1
                topologyKey: kubernetes.io/hostname
                whenUnsatisfiable: ScheduleAnyway
                labelSelector:
                  matchLabels: {app.kubernetes.io/component: tolka-worker}
            containers:
              - name: ray-worker
                image: *image
                securityContext: *unprivileged
                env: *variables
                envFrom: *settings
                ports:
                  - {name: serve, containerPort: 8000}
                resources:
                  requests: {cpu: "4", memory: 6Gi}
                  limits: {cpu: "4", memory: 6Gi}  # KubeRay tells Ray these
                startupProbe: *starting
                livenessProbe: *alive
                readinessProbe:  # Serve's proxy, which reports unready while it drains
                  httpGet: {path: /-/healthz, port: 8000}
                  periodSeconds: 5
                  timeoutSeconds: 5
                  failureThreshold: 1
                volumeMounts:
                  - {name: cache, mountPath: /home/tolka/.cache}
            volumes:
              - name: cache  # models and compiled kernels
                emptyDir: {}
