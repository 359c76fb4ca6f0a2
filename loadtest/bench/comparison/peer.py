"""CTranslate2 in int8, used as its documentation advises for throughput."""

from collections.abc import Sequence
from pathlib import Path

import ctranslate2
from platformdirs import user_cache_path
from tokenizers import Tokenizer

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.messages import Request, Tokens


class Peer:
    def __init__(self, checkpoint: Checkpoint, workers: int, threads: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        self._translator = ctranslate2.Translator(
            str(_converted(checkpoint)),
            compute_type="int8",
            inter_threads=workers,
            intra_threads=threads,
            max_queued_batches=-1,
        )

    def generate(self, requests: Sequence[Request], batch_size: int) -> list[Tokens]:
        """In batches of like length, the longest first so that the workers end together."""
        order = sorted(range(len(requests)), key=lambda index: -len(requests[index].source))
        pending = []
        for start in range(0, len(order), batch_size):
            batch = [requests[index] for index in order[start : start + batch_size]]
            pending += self._translator.translate_batch(
                [[self._tokenizer.id_to_token(token) for token in r.source] for r in batch],
                beam_size=batch[0].beams,  # its default patience of 1 is our stopping rule
                max_decoding_length=batch[0].max_tokens,  # it has one limit for a batch
                asynchronous=True,
            )
        outputs: list[Tokens] = [()] * len(requests)
        for index, future in zip(order, pending, strict=True):
            pieces = future.result().hypotheses[0][: requests[index].max_tokens]
            outputs[index] = tuple(self._tokenizer.token_to_id(piece) or 0 for piece in pieces)
        return outputs


def _converted(checkpoint: Checkpoint) -> Path:
    folder = user_cache_path("tolka") / "ctranslate2" / checkpoint.revision
    if not (folder / "model.bin").exists():
        converter = ctranslate2.converters.TransformersConverter(str(checkpoint.folder))
        converter.convert(str(folder), quantization="int8", force=True)
    return folder
