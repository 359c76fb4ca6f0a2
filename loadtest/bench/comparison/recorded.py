"""The pipeline's CPU time for a line, with the model's answers recorded.

Each sample has a new process, and times lines that this has not seen, so no cache knows them.
"""

import gc
import json
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

from tolka import Translator
from tolka_model.engine.messages import Request, Result


def microseconds(
    model: str, lines: Sequence[str], answers: Path, variables: Mapping[str, str]
) -> float:
    """If there is no file `answers`, the model is run first to make it."""
    command = [sys.executable, "-m", __name__, model, str(answers)]
    for _ in range(1 if answers.exists() else 2):
        output = subprocess.check_output(
            command, input=json.dumps(lines), text=True, env={**os.environ, **variables}
        )
    return float(output)


def main(model: str, path: Path) -> None:
    from tolka.pipeline.local import LocalBackend

    lines: list[str] = json.load(sys.stdin)
    warm_up, timed = lines[: len(lines) // 2], lines[len(lines) // 2 :]
    is_recorded = path.exists()
    answers: dict[Request, Result] = pickle.loads(path.read_bytes()) if is_recorded else {}
    run_model = LocalBackend.generate

    async def record(backend: LocalBackend, request: Request, **options: Any) -> Result:
        answers[request] = await run_model(backend, request, **options)
        return answers[request]

    async def replay(backend: LocalBackend, request: Request, **options: Any) -> Result:
        return answers[request]

    with (
        patch.object(LocalBackend, "generate", replay if is_recorded else record),
        Translator(model=[model]) as translator,
    ):
        # A label loads tables of its own.
        translator.translate(["Page 1", *warm_up], "de")
        gc.collect()
        before = time.process_time()
        translator.translate(timed, "de", source_lang="en")
        print(1e6 * (time.process_time() - before) / len(timed))
    path.write_bytes(pickle.dumps(answers))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
