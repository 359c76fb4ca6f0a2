"""Turns settings and the size of the machines into a Serve application's config."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tolka.cluster.planning.capacity import Resources, check_fit
from tolka.cluster.planning.serve_config import APP_NAME
from tolka.cluster.secret_settings import SECRETS
from tolka.errors import TolkaError
from tolka.models.offered import needs_engines, uses_catalogues
from tolka.settings import Settings
from tolka.settings.cluster import ClusterSettings, Replicas
from tolka_model.checkpoints.memory import Part, weight_bytes
from tolka_model.engine.budget import ON_DEMAND_MB, divide, overhead_bytes
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec

IMPORT_PATH = "tolka.cluster.app:build"
POLICY = "tolka.cluster.autoscaling:by_segments"

# With this many segments a replica's batches are full, so autoscaling adds another.
TARGET_SEGMENTS = {"Gateway": 256, "Encoder": 32, "Decoder": 48}

# Gateways run on the head, so that losing a worker node fails no request.
_ON_THE_HEAD = {"node:__internal_head__": 0.001}

_MB = 1 << 20
_GATEWAY_BYTES = 300 * _MB
_TORCH_BYTES = {"cpu": 400 * _MB, "cuda": 2000 * _MB}
_MAX_THREADS = 8  # a step's products are too small to keep more busy
_CPU_SHARE = 0.1  # only a reservation: replicas share the cores, and `threads` sets their use


def plan(settings: Settings, specs: Sequence[Spec], nodes: Sequence[Resources]) -> dict[str, Any]:
    """The application, without the secret settings. Raises if the nodes cannot hold it."""
    if not needs_engines(settings):
        return _config(settings, [_gateways(Replicas.parse(settings.gateways or "1"))], nodes)
    gpus = int(sum(node.get("GPU", 0) for node in nodes))
    if settings.device == "cuda" and not gpus:
        raise TolkaError("There is no GPU for --device cuda. Use --device cpu.", "no_room")
    device = settings.device
    if device == "auto":
        device = "cuda" if gpus and settings.precision != "int8" else "cpu"
    settings = settings.model_copy(update={"device": device})
    cores = max(1, int(sum(node.get("CPU", 0) for node in nodes)))
    budgets = _budgets(settings, specs)
    # With too little memory, give up half of the room for models, then replicas, then more room.
    choices = [(one, _default_counts(device, cores, gpus)) for one in budgets[:2]]
    *choices, last = choices + [(one, (1, 1, 1)) for one in budgets]
    for choice in choices:
        with suppress(TolkaError):
            return _application(*choice, specs, nodes)
    return _application(*last, specs, nodes)


def autoscaling(deployment: str, replicas: Replicas) -> dict[str, Any]:
    """Even a fixed count has a policy, since Serve restarts every replica when one is added."""
    return {
        "min_replicas": replicas.least,
        "max_replicas": replicas.most,
        "target_ongoing_requests": TARGET_SEGMENTS[deployment],
        "look_back_period_s": 15,
        "upscale_delay_s": 10,
        "downscale_delay_s": 120,
        "policy": {"policy_function": POLICY},
    }


def _default_counts(device: str, cores: int, gpus: int) -> tuple[int, int, int]:
    """Gateways, encoders and decoders. Encoding is about a third of the work on a CPU."""
    if device == "cuda":
        encoders = math.ceil(gpus / 4)
        return max(1, min(cores // 4, 4 * gpus)), encoders, max(1, gpus - encoders)
    encoders = math.ceil(cores / (3 * _MAX_THREADS))
    return 1 + cores // 16, encoders, min(cores, 2 * encoders)


def _budgets(settings: Settings, specs: Sequence[Spec]) -> list[Settings]:
    """The settings, and then the same with less and less room for the catalogues' models."""
    if settings.model_memory_mb or settings.device == "cuda" or not uses_catalogues(settings):
        return [settings]
    named = math.ceil(_model_bytes(settings, specs, "decoder") / _MB) - ON_DEMAND_MB
    smaller = [named + ON_DEMAND_MB // share for share in (2, 4, 8)]
    return [settings, *(settings.model_copy(update={"model_memory_mb": mb}) for mb in smaller)]


def _application(
    settings: Settings,
    defaults: tuple[int, int, int],
    specs: Sequence[Spec],
    nodes: Sequence[Resources],
) -> dict[str, Any]:
    asked = (settings.gateways, settings.encoders, settings.decoders)
    gateways, encoders, decoders = (
        Replicas.parse(count or str(default))
        for count, default in zip(asked, defaults, strict=True)
    )
    engines = encoders.most + decoders.most
    encoder_gpus = decoder_gpus = 0.0
    if settings.device == "cuda":  # equal shares pack in whatever order Ray places them
        on_each = math.ceil(engines / int(sum(node.get("GPU", 0) for node in nodes)))
        share = max(1, 1000 // on_each) / 1000
        encoder_gpus, decoder_gpus = settings.encoder_gpus or share, settings.decoder_gpus or share
    encoder_bytes = _engine_bytes(settings, specs, "encoder")
    decoder_bytes = _engine_bytes(settings, specs, "decoder")
    deployments = [
        _gateways(gateways),
        _deployment("Encoder", encoders, encoder_bytes, num_gpus=encoder_gpus),
        _deployment("Decoder", decoders, decoder_bytes, num_gpus=decoder_gpus),
    ]
    threads = settings.threads or (1 if encoder_gpus else _threads(nodes, engines))
    return _config(settings.model_copy(update={"threads": threads}), deployments, nodes)


def _config(
    settings: Settings, deployments: list[dict[str, Any]], nodes: Sequence[Resources]
) -> dict[str, Any]:
    check_fit(deployments, nodes)
    left_out = SECRETS | set(ClusterSettings.model_fields)
    args = settings.model_dump(mode="json", exclude_unset=True, exclude=left_out)
    return {"name": APP_NAME, "import_path": IMPORT_PATH, "args": args, "deployments": deployments}


def _gateways(replicas: Replicas) -> dict[str, Any]:
    return _deployment("Gateway", replicas, _GATEWAY_BYTES, num_cpus=0, resources=_ON_THE_HEAD)


def _deployment(name: str, replicas: Replicas, memory: int, **options: Any) -> dict[str, Any]:
    return {
        "name": name,
        "autoscaling_config": autoscaling(name, replicas),
        "ray_actor_options": {"num_cpus": _CPU_SHARE, "memory": memory, **options},
    }


def _threads(nodes: Sequence[Resources], engines: int) -> int:
    """Threads for each engine. More threads than cores would waste time in spin locks."""
    cores = [int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1] or [1]
    return max(1, min(cores) // math.ceil(engines / len(cores)))


def _engine_bytes(settings: Settings, specs: Sequence[Spec], part: Part) -> int:
    """Main memory, roughly. A GPU's own memory is checked by the replica that gets it."""
    if settings.device == "cuda":
        return _TORCH_BYTES["cuda"]
    return _TORCH_BYTES["cpu"] + _model_bytes(settings, specs, part)


def _model_bytes(settings: Settings, specs: Sequence[Spec], part: Part) -> int:
    """The budget, or as much of it as the named models fill if there can be no others."""
    options = settings.engine_options()
    sizes = [
        weight_bytes(spec, options.precision, part) + overhead_bytes(spec, options, part)
        for spec in specs
    ]
    try:
        models, cache = divide(options, [part], specs, sizes)
    except ModelError as error:
        raise TolkaError(str(error), "no_room") from error
    return cache + (models if uses_catalogues(settings) else min(models, sum(sizes)))
