"""Every metric of the service. Each process counts its own; a scrape adds them up."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from tolka_model.engine.messages import Load

REGISTRY = CollectorRegistry()

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
_SIZES = (1, 2, 4, 8, 16, 32, 64, 128, 256)

REQUESTS = Counter("tolka_requests", "Answered requests.", ["route", "status"], registry=REGISTRY)
REQUEST_SECONDS = Histogram(
    "tolka_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=REGISTRY
)
STAGE_SECONDS = Histogram(
    "tolka_stage_seconds",
    "A segment's time in the encoder or the decoder, waiting included.",
    ["stage"],
    buckets=_SECONDS,
    registry=REGISTRY,
)
FIRST_TOKEN_SECONDS = Histogram(
    "tolka_first_token_seconds",
    "Time to the first text of a stream.",
    buckets=_SECONDS,
    registry=REGISTRY,
)
TOKENS = Counter("tolka_tokens", "Source and target tokens.", ["side"], registry=REGISTRY)
BATCH_SIZE = Histogram(
    "tolka_batch_size", "Sentences in a step.", ["stage"], buckets=_SIZES, registry=REGISTRY
)
QUEUE_DEPTH = Gauge("tolka_queue_depth", "Segments waiting.", ["stage"], registry=REGISTRY)
RUNNING = Gauge("tolka_running_segments", "Segments being decoded.", registry=REGISTRY)
KV_BLOCKS = Gauge("tolka_kv_blocks", "KV blocks, used or free.", ["state"], registry=REGISTRY)
CACHE_LOOKUPS = Counter(
    "tolka_cache_lookups", "Lookups: hit, miss or joined.", ["result"], registry=REGISTRY
)
RETRIES = Counter("tolka_retries", "Segments sent again.", ["stage"], registry=REGISTRY)
REFUSALS = Counter("tolka_refusals", "Requests turned away.", ["reason"], registry=REGISTRY)
REDIS_FAILURES = Counter("tolka_redis_failures", "Failed tries to reach Redis.", registry=REGISTRY)
REPLICAS = Gauge("tolka_replicas", "Live replicas.", ["deployment"], registry=REGISTRY)
REPLICA_STARTS = Counter(
    "tolka_replica_starts", "Replicas that have started.", ["deployment"], registry=REGISTRY
)
JOBS_ENDED = Counter("tolka_jobs_ended", "Jobs that have ended.", ["status"], registry=REGISTRY)
CHAT_CALLS = Counter(
    "tolka_chat_calls", "Calls to chat servers.", ["model", "status"], registry=REGISTRY
)
CHAT_SECONDS = Histogram(
    "tolka_chat_seconds", "Time of such a call.", ["model"], buckets=_SECONDS, registry=REGISTRY
)
CHAT_DOWN = Gauge(
    "tolka_chat_down", "Gateways whose last such call failed.", ["model"], registry=REGISTRY
)

# These are read from the store at each scrape, so they are not added up over the gateways.
STORE_REGISTRY = CollectorRegistry()
JOBS = Gauge("tolka_jobs", "Stored jobs.", ["status"], registry=STORE_REGISTRY)
OLDEST_JOB_SECONDS = Gauge(
    "tolka_oldest_job_seconds", "Age of the oldest job.", ["status"], registry=STORE_REGISTRY
)

# Prometheus sees no increase in a series that first appears at 1, so known series start at 0.
for _metric, _values in (
    (TOKENS, ("source", "target")),
    (CACHE_LOOKUPS, ("hit", "miss", "joined")),
    (STAGE_SECONDS, ("encoder", "decoder")),
    (RETRIES, ("encoder", "decoder")),
    (REFUSALS, ("unauthorized", "too_large", "rate_limited", "quota_exceeded", "overloaded")),
    (REPLICAS, ("gateway",)),
    (JOBS_ENDED, ("done", "failed")),
):
    for _value in _values:
        _metric.labels(_value)


def record_load(stage: str, load: Load) -> None:
    """Call after each step of the "encoder" or the "decoder", and once before the first."""
    QUEUE_DEPTH.labels(stage).set(load.waiting)
    if load.batch_size:
        BATCH_SIZE.labels(stage).observe(load.batch_size)
    if stage == "decoder":
        RUNNING.set(load.running)
        KV_BLOCKS.labels("used").set(load.blocks_used)
        KV_BLOCKS.labels("free").set(load.blocks_total - load.blocks_used)
