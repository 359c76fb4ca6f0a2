"""The key-value store of Ray's head. It outlives every replica, and each call to it is atomic."""

from collections.abc import Sequence

import ray
from ray import serve
from ray._raylet import GcsClient  # type: ignore[attr-defined]

TIMEOUT_SECONDS = 3.0


class HeadStore:
    """One namespace, which only the replicas of this Serve application share."""

    def __init__(self, name: str) -> None:
        namespace = f"{name}-{serve.get_replica_context().app_name}"
        self._head = GcsClient(address=ray.get_runtime_context().gcs_address)
        self._scope = {"namespace": namespace.encode(), "timeout": TIMEOUT_SECONDS}

    def put(self, key: str, value: bytes, *, overwrite: bool) -> None:
        self._head.internal_kv_put(key.encode(), value, overwrite, **self._scope)

    def keys(self) -> list[str]:
        return [key.decode() for key in self._head.internal_kv_keys(b"", **self._scope)]

    def get_many(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Keys that do not exist are left out."""
        found = self._head.internal_kv_multi_get([key.encode() for key in keys], **self._scope)
        return {key.decode(): value for key, value in found.items()}

    def delete(self, key: str) -> None:
        self._head.internal_kv_del(key.encode(), False, **self._scope)
