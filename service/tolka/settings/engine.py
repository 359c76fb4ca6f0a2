from pydantic import BaseModel, Field

from tolka_model.engine.checks import MAX_BEAMS
from tolka_model.engine.options import Device, EngineOptions, Precision


class EngineSettings(BaseModel):
    device: Device = Field(default="auto", description="`auto` uses CUDA when it is there.")
    precision: Precision = Field(
        default="auto", description="`auto` is int8 on a CPU and bfloat16 on a GPU."
    )
    beam_size: int = Field(
        default=1, ge=1, le=MAX_BEAMS, description="Beams for a request that names none."
    )
    threads: int | None = Field(default=None, ge=1, description="CPU threads of each engine.")
    batch_tokens: int = Field(
        default=EngineOptions.batch_tokens,
        ge=1,
        description="Source tokens in an encoder batch. If unset, 8,192 on a large GPU.",
    )
    batch_rows: int = Field(
        default=EngineOptions.batch_rows,
        ge=MAX_BEAMS,
        description="Beams in a decoder step. If unset, 1,024 on a large GPU.",
    )
    kv_cache_mb: int | None = Field(
        default=None,
        ge=1,
        description="Each decoder's KV cache, for all its models. By default 128 on a CPU, or what "
        "the largest request needs, and on a GPU up to half of what is free.",
    )
    model_memory_mb: int | None = Field(
        default=None,
        ge=1,
        description="What the loaded models and their KV cache may take in each replica. By "
        "default 1,024 more than the named models and the cache on a CPU, and all of a GPU.",
    )

    def engine_options(self) -> EngineOptions:
        names = EngineSettings.model_fields.keys() - {"beam_size"}  # that one is per request
        values = self.model_dump(include=names)
        if self.device != "cpu":  # the engine chooses, once it knows its device
            values |= dict.fromkeys({"batch_tokens", "batch_rows"} - self.model_fields_set, 0)
        return EngineOptions(**values)
