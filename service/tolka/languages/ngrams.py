"""py3langid's model, naive Bayes over byte n-grams, run on whole arrays.

Its own code walks a text one byte at a time in Python, which takes four times as long.
"""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from tolka_model.checkpoints.cache import file_sha256

_VERSION = 1  # of the tables in the cache folder
_LONGEST = 6  # bytes of an n-gram
_SCALE = 1024  # makes a whole number of each weight, which is a float16 between -32 and -1


class NgramModel:
    def __init__(self) -> None:
        tables = _mapped_tables()
        self._labels: list[str] = tables["labels"].tolist()  # a language has one for each script
        self.labels = frozenset(self._labels)
        self._priors = tables["priors"]
        self._weights = tables["weights"]  # [n-grams, labels]
        # An automaton finds the longest n-gram that ends at each byte.
        self._moves = tables["moves"]  # the next state, at a state's row plus the byte
        self._rows = tables["rows"]
        self._ngrams = tables["ngrams"]  # of each state, or -1

    def best(self, text: str) -> str:
        return self._labels[self._scores(_encode(text)).argmax()]

    def rank(self, text: str, least: float) -> list[tuple[str, float]]:
        """The labels that have at least this probability, best first."""
        encoded = _encode(text)
        scores = self._scores(encoded) / max(len(encoded), 1) ** 0.5
        shares = np.exp(scores - scores.max())
        shares /= shares.sum()
        likely = (shares >= least).nonzero()[0]
        found: dict[str, float] = {}
        for column, share in zip(likely.tolist(), shares[likely].tolist(), strict=True):
            found[self._labels[column]] = found.get(self._labels[column], 0) + share
        return sorted(found.items(), key=lambda item: -item[1])

    def _scores(self, text: bytes) -> NDArray[np.float32]:
        # A state depends only on the last few bytes, so the walks to all bytes go side by side.
        padded, count = (
            np.frombuffer(bytes(_LONGEST) + text, np.uint8).astype(np.intp),
            len(text) + 1,
        )
        states = self._moves.take(padded[:count] + self._rows[0])
        for step in range(1, _LONGEST):
            states = self._moves.take(self._rows.take(states) + padded[step : step + count])
        # As `np.unique` would, in half its time. The first walk, over padding alone, finds -1.
        found = self._ngrams.take(states)
        found.sort()
        starts = (found[1:] != found[:-1]).nonzero()[0] + 1
        ngrams = found.take(starts)
        counts = found.searchsorted(ngrams, "right") - starts
        if not len(ngrams):
            return np.zeros_like(self._priors)
        weights = self._weights.take(ngrams, axis=0).astype(np.float32)
        scores: NDArray[np.float32] = np.log1p(counts, dtype=np.float32).dot(weights)
        return scores / _SCALE + self._priors  # type: ignore[no-any-return]


def _encode(text: str) -> bytes:
    normal = unicodedata.normalize("NFC", text.lower() if text.isupper() else text)
    return normal.encode(errors="surrogatepass")


def _mapped_tables() -> NDArray[np.void]:
    """Unpacking takes half a second and 75 MB, so processes share one copy in the cache folder."""
    from py3langid.langid import MODEL_DIR, MODEL_FILE

    source = MODEL_DIR / MODEL_FILE
    path = user_cache_path("tolka") / "detector" / f"{_VERSION}-{file_sha256(source).hex()}.npy"
    with suppress(OSError, ValueError, EOFError):  # it is missing, or cut short
        return np.asarray(np.load(path, mmap_mode="r"))
    tables = _unpacked_tables(source)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            with Path(folder, path.name).open("wb") as file:
                np.save(file, tables)
                file.flush()
                os.fsync(file.fileno())
            Path(file.name).replace(path)
        return np.asarray(np.load(path, mmap_mode="r"))
    return tables


def _unpacked_tables(source: Path) -> NDArray[np.void]:
    """One record, with a field for each table."""
    from py3langid.modelio import load_model

    weights, priors, labels, moves, rows, ngrams = load_model(source)
    for part in np.array_split(weights, 100):  # NumPy is slow to widen float16, and not int16
        part.view(np.int16)[:] = part.astype(np.float32) * _SCALE
    tables = {
        "labels": np.array(labels),
        "priors": priors,
        "weights": weights.view(np.int16),
        "moves": np.asarray(moves),
        "rows": np.asarray(rows, np.intp) * 256,
        "ngrams": np.asarray(ngrams, np.int32),
    }
    fields = [(name, table.dtype, table.shape) for name, table in tables.items()]
    return np.array(tuple(tables.values()), np.dtype(fields, align=True))
