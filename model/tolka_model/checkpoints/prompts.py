"""The prompts of a model that names its source and its target separately."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from tolka_model.checkpoints.checkpoint import Prompt
from tolka_model.checkpoints.tags import standard_tag

Pair = tuple[str, str]


@dataclass(frozen=True)
class EveryPair(Mapping[Pair, Prompt]):
    """Every source with every target. MADLAD has 200,000 pairs, so they are made on demand."""

    sources: Mapping[str, Prompt]
    targets: Mapping[str, Prompt]

    def __getitem__(self, pair: Pair) -> Prompt:
        if pair[0] == pair[1]:
            raise KeyError(pair)
        source, target = self.sources[pair[0]], self.targets[pair[1]]
        return Prompt(
            source.prefix + target.prefix,
            source.suffix + target.suffix,
            source.forced + target.forced,
        )

    def __iter__(self) -> Iterator[Pair]:
        return ((s, t) for s in self.sources for t in self.targets if s != t)

    def __len__(self) -> int:
        both = self.sources.keys() & self.targets.keys()
        return len(self.sources) * len(self.targets) - len(both)


def by_tag(codes: Iterable[str], prompt: Callable[[str], Prompt]) -> dict[str, Prompt]:
    """A prompt for each of a model's own codes that names a language, under its standard tag.

    Where two mean the same, the more exact one wins: `cmn_Hans` over `cmn`, which mixes scripts.
    """
    tagged = ((standard_tag(code), code) for code in sorted(codes, key=lambda c: (len(c), c)))
    return {tag: prompt(code) for tag, code in tagged if tag}
