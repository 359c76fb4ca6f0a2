"""The processes in which a gateway reads and writes files, so that a file can cost only a worker.

Their tasks must not import torch or Ray.
"""

from tolka.errors import TolkaError
from tolka.gateway.worker_pool import WorkerPool


class FilePool(WorkerPool):
    def _past_limit(self, amount: str, setting: str) -> TolkaError:
        message = (
            f"The document takes more than {amount} to read or write. Split it into parts, or "
            f"raise TOLKA_FILE_{setting}."
        )
        return TolkaError(message, "too_large", 413)

    def _died(self) -> TolkaError:
        message = (
            "The process that reads and writes the file died twice. The file may need more memory "
            "than there is: split it."
        )
        return TolkaError(message, "worker_died", 500)
