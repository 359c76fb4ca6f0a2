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
        default=EngineOptions.batch_tokens, ge=1, description="Source tokens in an encoder batch."
    )
    batch_rows: int = Field(
        default=EngineOptions.batch_rows, ge=MAX_BEAMS, description="Beams in a decoder step."
    )
    kv_cache_mb: int | None = Field(
        default=None,
        ge=1,
        description="KV cache for each model in each decoder. By default what is free on a GPU, "
        "and on a CPU 128, or what the largest request needs.",
    )
    model_memory_mb: int | None = Field(
        default=None,
        ge=1,
        description="What the loaded models and their KV cache may take in each replica.",
    )

    def engine_options(self) -> EngineOptions:
        names = EngineSettings.model_fields.keys() - {"beam_size"}  # that one is per request
        return EngineOptions(**self.model_dump(include=names))
