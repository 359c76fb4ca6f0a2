# docker compose -f docker/compose.yaml up --build
# Every port is published on the host's loopback only. docs/deployment.md says how to open Tolka's.
name: tolka

x-common: &common
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  cap_drop: [ALL]
  logging: {driver: local}  # rotates

services:
  tolka:
    <<: *common
    image: tolka:cpu
    pull_policy: build
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: cpu
      args:
        TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
    environment:  # an empty variable leaves the setting at its default
      TOLKA_REDIS_URL: redis://redis:6379
      TOLKA_API_KEYS: ${TOLKA_API_KEYS:-}
      TOLKA_REPLACED_KEYS: ${TOLKA_REPLACED_KEYS:-}
      TOLKA_ADMIN_KEY: ${TOLKA_ADMIN_KEY:-}
      # The container listens on every address, so only this says where it is published.
      TOLKA_ALLOWED_HOSTS: ${TOLKA_ALLOWED_HOSTS:-${PUBLISH_TOLKA:-localhost}}
      TOLKA_MODEL: ${TOLKA_MODEL:-}
      TOLKA_CATALOGUE: ${TOLKA_CATALOGUE:-}
      TOLKA_LANGUAGES: ${TOLKA_LANGUAGES:-}
      TOLKA_ESCALATE_TO: ${TOLKA_ESCALATE_TO:-}
      TOLKA_ESCALATE_BELOW: ${TOLKA_ESCALATE_BELOW:-}
      TOLKA_CHAT_API_KEY: ${TOLKA_CHAT_API_KEY:-}
      TOLKA_CHAT_CONCURRENCY: ${TOLKA_CHAT_CONCURRENCY:-}
    ports: ["${PUBLISH_TOLKA:-127.0.0.1:8000}:8000"]
    networks: [default, store, chat]
    volumes:
      - models:/home/tolka/.cache
    shm_size: 256mb  # Ray's object store
    init: true
    stop_grace_period: 310s  # just over the deadline of a request in progress
    depends_on:
      redis: {condition: service_healthy}

  llama:  # started by chat.env
    <<: *common
    profiles: [chat]
    image: ghcr.io/ggml-org/llama.cpp:server-b9870
    command: [--no-ui, --no-slots]  # /slots tells of other callers' work
    environment:
      LLAMA_ARG_HF_REPO: tencent/Hy-MT2-1.8B-GGUF:Q4_K_M
      LLAMA_ARG_HOST: 0.0.0.0
      LLAMA_ARG_PORT: 8080
      LLAMA_ARG_N_PARALLEL: 4
      LLAMA_ARG_CTX_SIZE: 16384  # tokens, for all four
      LLAMA_CACHE: /models
    networks: [chat]
    volumes:
      - chat-models:/models
    init: true

  redis:
    <<: *common
    image: redis:7.4-alpine
    user: redis
    command: [redis-server, /etc/redis.conf]
    networks: [store]
    volumes:
      - ./redis.conf:/etc/redis.conf:ro
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 2m

  prometheus:
    <<: *common
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *common
    image: grafana/grafana:12.1.0
    environment:
      # Anyone on this host may look, and there is no account with a default password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/tolka.json
      # Turn off Grafana's own usage reports and update checks.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ../deploy/grafana/dashboards:/etc/grafana/dashboards:ro

networks:
  store: {internal: true}
  chat:  # not internal, since the server downloads its model

volumes:
  models:
  chat-models:
  redis:
  prometheus:
