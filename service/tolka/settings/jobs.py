from pydantic import BaseModel, Field


class JobSettings(BaseModel):
    max_jobs_per_key: int = Field(
        default=500, ge=0, description="Jobs that each key may have, ended ones included."
    )
    max_jobs: int = Field(default=2000, ge=0, description="Jobs that all keys together may have.")
    max_stored_job_bytes_per_key: int = Field(
        default=256 << 20, ge=1, description="Bytes that each key's jobs may take up."
    )
    max_stored_job_bytes: int = Field(
        default=512 << 20, ge=1, description="Bytes that all jobs together may take up."
    )
    job_ttl: int = Field(
        default=24 * 3600,
        ge=1,
        le=10 * 365 * 24 * 3600,
        description="Seconds from a job's end until it is deleted, with its file.",
    )
    job_slots: int = Field(default=4, ge=1, description="Jobs that each gateway runs at once.")
    job_lease: float = Field(
        default=10,
        gt=0,
        allow_inf_nan=False,
        description="Seconds for which a gateway may be silent before its jobs are taken over.",
    )
