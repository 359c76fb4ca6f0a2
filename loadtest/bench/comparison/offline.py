"""The two engines in this process, on tokens."""

import statistics
import sys
import time
from collections.abc import Iterable, Sequence

import torch

from loadtest.bench.comparison.peer import Peer, PeerSetting
from loadtest.bench.comparison.samples import Sample
from loadtest.bench.driver import Generate, generate, generate_side_by_side, timed
from loadtest.bench.workload import Workload
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.engine import Engine
from tolka_model.engine.messages import Request, Tokens
from tolka_model.engine.options import EngineOptions


class EnginePair:
    """Both engines, ready for one model and one number of beams."""

    def __init__(self, model: str, work: Workload, beams: int, cores: int) -> None:
        self.checkpoint = open_checkpoint(model)
        self.work = work
        self.cores = cores
        self.requests = work.requests(self.checkpoint, beams)
        options = EngineOptions("cpu", "int8")
        self._engines = [Engine([self.checkpoint], options) for _ in range(cores)]
        self.side_by_side(self.requests[:4])

    def side_by_side(self, requests: Sequence[Request]) -> list[Tokens]:
        """An engine on each core, like the peer's workers and the service's replicas."""
        torch.set_num_threads(1)
        return generate_side_by_side(self._engines, requests)

    def one_engine(self, requests: Sequence[Request]) -> list[Tokens]:
        """On all cores, as `Translator` runs."""
        torch.set_num_threads(self.cores)
        return generate(self._engines[0], requests)

    def best_peer(self, batches: Sequence[int]) -> Peer:
        """The setting that is fastest on the whole work."""
        settings = [PeerSetting(self.cores, 1, batch) for batch in batches]
        settings.append(PeerSetting(1, self.cores, max(batches)))
        return _fastest((Peer(self.checkpoint, setting) for setting in settings), self.requests)

    def throughput(self, engine: Generate) -> Sample:
        seconds, outputs = timed(engine, self.requests)
        return Sample(len(outputs) / seconds, self._bleu(outputs))

    def latencies(self) -> tuple[Sample, Sample]:
        """Ours and the peer's median for one sentence at a time, in turns of ten sentences."""
        peers = (Peer(self.checkpoint, PeerSetting(1, threads, 1)) for threads in {1, self.cores})
        peer = _fastest(peers, self.requests[:20])
        runs: dict[Generate, list[tuple[float, list[Tokens]]]] = {
            self.one_engine: [],
            peer.generate: [],
        }
        for start in range(0, len(self.requests), 10):
            for engine, run in runs.items():
                time.sleep(0.25)  # until the other engine's threads have stopped spinning
                run += [timed(engine, [request]) for request in self.requests[start : start + 10]]
        ours, theirs = (
            Sample(
                1000 * statistics.median(seconds for seconds, _ in run),
                self._bleu([tokens for _, (tokens,) in run]),
            )
            for run in runs.values()
        )
        return ours, theirs

    def _bleu(self, outputs: Sequence[Tokens]) -> float:
        return self.work.bleu([self.checkpoint.tokenizer.decode(tokens) for tokens in outputs])


def _fastest(peers: Iterable[Peer], requests: Sequence[Request]) -> Peer:
    def seconds(peer: Peer) -> float:
        peer.generate(requests[:2])  # warm up
        taken = timed(peer.generate, requests)[0]
        print(f"  {peer.setting}: {len(requests) / taken:.1f} sentences/s", file=sys.stderr)
        return taken

    return min(peers, key=seconds)
