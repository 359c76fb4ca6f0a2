"""Firefox's models: Marian's own files, with a recurrent decoder and weights in int8."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from tolka_model.checkpoints.checkpoint import Prompt
from tolka_model.checkpoints.families.family import TABLES, Family
from tolka_model.checkpoints.files import Files, content_hash
from tolka_model.checkpoints.marian_file import FLOAT32, INTGEMM8, Item, read_items
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.tags import standard_tag
from tolka_model.checkpoints.tokenizers import UNKNOWN, PlainTokenizer, SentencePieceTokenizer, Side
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec

MODEL_FILE = "model.*.bin"  # as in model.ende.intgemm.alphas.bin
CONFIGURATION = "special:model.yml"
METADATA, LANGUAGE_KEYS = "metadata.json", ("sourceLanguage", "targetLanguage")
END = "</s>"
RESERVED = re.compile(r"__(source|target|done|start|end|sep|misc\d)__")
MAX_POSITIONS = 256  # Firefox reads up to 128 pieces at once, and writes up to twice as many

SIZES = ("dim-emb", "transformer-heads", "transformer-dim-ffn", "enc-depth", "dec-depth")
# Marian's settings that change the arithmetic, and the one value of each that we run.
REQUIRED = {
    "type": "transformer",
    "transformer-decoder-autoreg": "rnn",
    "dec-cell": "ssru",
    "transformer-ffn-activation": "relu",
}
DEFAULTS: dict[str, object] = {  # these may be left out
    "transformer-preprocess": "",
    "transformer-postprocess": "dan",  # dropout, add, norm
    "transformer-postprocess-emb": "d",
    "transformer-postprocess-top": "",
    "transformer-ffn-depth": 2,
    "transformer-tied-layers": [],
    "transformer-train-position-embeddings": False,
    "transformer-no-projection": False,
    "transformer-no-affine": False,
    "transformer-no-bias": False,
    "transformer-rnn-projection": False,
    "transformer-pool": False,
    "layer-normalization": False,
    "output-omit-bias": False,
    "right-left": False,
    "factors-dim-emb": 0,
    "lemma-dim-emb": 0,
    "ulr": False,
}

Shapes = dict[str, tuple[int, int]]  # by Marian's names


class Firefox(Family):
    name = "firefox"
    usual_licence = "mpl-2.0"
    alignment = "guided_head"
    early_stopping = False  # Marian never gives up its best beam

    def __init__(self, files: Files) -> None:
        self.files = files
        self.model_file = self._file(MODEL_FILE)
        self.items = read_items(self.model_file)
        self.config = self._configuration()

    def spec(self) -> Spec:
        width, heads = self.config["dim-emb"], self.config["transformer-heads"]
        source_size, target_size = self.config["dim-vocabs"]
        return Spec(
            vocab_size=source_size,
            target_vocab_size=None if "Wemb" in self.items else target_size,
            encoder_layers=self.config["enc-depth"],
            decoder_layers=self.config["dec-depth"],
            width=width,
            heads=heads,
            head_width=width // heads,
            feed_forward_width=self.config["transformer-dim-ffn"],
            output_bias=True,
            norm_epsilon=1e-6,
            positions="halves_inclusive",
            max_positions=MAX_POSITIONS,
            recurrent_decoder=True,
            embed_start_token=False,
        )

    def read_tokenizer(self) -> PlainTokenizer:
        spec, sides = self.spec(), self._sides
        sizes = (spec.vocab_size, spec.output_size)
        for path, side, size in zip(self._vocabulary_files, sides, sizes, strict=True):
            if len(side.pieces) != size or END not in side.ids:
                raise ValueError(
                    f"{path.name} is not the vocabulary of {self.model_file.name}, which needs "
                    f"{size} pieces with {END} among them. It has {len(side.pieces)}."
                )
        tokenizer = SentencePieceTokenizer(*sides)
        tokenizer.reserve({piece for side in sides for piece in _reserved(side)})
        return tokenizer

    def start_and_end(self) -> tuple[int, int]:
        end = self._sides[1].ids[END]
        return end, end  # the start is never embedded, so any token will do

    def banned_tokens(self) -> tuple[int, ...]:
        target = self._sides[1]
        return tuple(target.ids[piece] for piece in (UNKNOWN, *_reserved(target)))

    def prompts(self) -> Mapping[Pair, Prompt]:
        metadata = self.files.json(METADATA, optional=True)
        codes = (str(metadata.get(key, "")) for key in LANGUAGE_KEYS)
        pair = _pair(*codes) or _pair_in(self.model_file.name.split(".")[1])
        return {pair: self.prompt_for_stated(pair)} if pair else {}

    def prompt_for_stated(self, pair: Pair) -> Prompt:
        return Prompt(suffix=(self._sides[0].ids[END],))

    def revision(self) -> str:
        self._check_weights()
        return content_hash([self.model_file, *self._vocabulary_files])

    def stored_parts(self, name: str) -> list[tuple[str, ...]]:
        return [(part,) for part in self._layout[name]]

    def weights(self) -> dict[str, Item]:
        """Without the activations' scales, since our kernels find those as they run."""
        return {
            name: item
            for name, item in self.items.items()
            if not name.startswith("special:") and not name.endswith("_QuantMultA")
        }

    def _file(self, pattern: str) -> Path:
        found = self.files.matching(pattern)
        if len(found) == 1:
            return found[0]
        if found:
            names = ", ".join(path.name for path in found)
            raise ModelError(f"{self.files.name} has {names}. Give each model a folder of its own.")
        for suffix, program in ((".gz", "gunzip"), (".zst", "unzstd")):
            if self.files.matching(pattern + suffix):
                raise ModelError(
                    f"{self.files.name} has compressed files. "
                    f"Unpack them first: {program} {self.files.folder}/*{suffix}"
                )
        raise ModelError(f"{self.files.name} has no {pattern}.")

    def _configuration(self) -> dict[str, Any]:
        where = f"{self.files.name}: {self.model_file.name}"
        text = bytes(self.items[CONFIGURATION].data) if CONFIGURATION in self.items else b""
        try:
            config = yaml.safe_load(text.rstrip(b"\0"))
        except yaml.YAMLError:
            config = None
        if not isinstance(config, dict):
            raise ModelError(f"{where} has no readable {CONFIGURATION}.")
        known = REQUIRED | DEFAULTS
        for setting in ("dim-ffn", "ffn-depth"):  # the decoder's own; 0 means as the encoder's
            if config.get(own := f"transformer-decoder-{setting}"):
                known[own] = (DEFAULTS | config)[f"transformer-{setting}"]
        for key, wanted in known.items():
            if (found := config.get(key, DEFAULTS.get(key))) != wanted:
                raise ModelError(f"{where} has {key}: {found!r}. Tolka runs only {wanted!r}.")
        self._check_sizes(config)
        return config

    def _check_sizes(self, config: Mapping[str, Any]) -> None:
        for key in SIZES:
            if not (isinstance(config[key], int) and config[key] > 0):
                raise ValueError(f"its {key} is {config[key]!r}.")
        if not isinstance(sizes := config["dim-vocabs"], list) or len(sizes) != 2:
            raise ValueError(f"its dim-vocabs is {sizes!r}.")
        width, heads = config["dim-emb"], config["transformer-heads"]
        if width % heads or width % 2:
            raise ValueError(f"its dim-emb of {width} does not suit {heads} transformer-heads.")
        if config["enc-depth"] + config["dec-depth"] > len(self.items):
            raise ValueError("it has fewer layers than its enc-depth and dec-depth say.")

    @cached_property
    def _vocabulary_files(self) -> tuple[Path, Path]:
        """One table may serve two vocabularies, and the reverse."""
        if self.files.matching("srcvocab.*") or self.files.matching("trgvocab.*"):
            return self._file("srcvocab*.spm"), self._file("trgvocab*.spm")
        shared = self._file("vocab*.spm")
        return shared, shared

    @cached_property
    def _sides(self) -> tuple[Side, Side]:
        source, target = self._vocabulary_files
        sides = {path: Side(path) for path in {source, target}}
        return sides[source], sides[target]

    @cached_property
    def _layout(self) -> dict[str, Shapes]:
        return dict(_layout(self.spec()))

    def _check_weights(self) -> None:
        where, weights = self.files.name, self.weights()
        wanted = {name: shape for parts in self._layout.values() for name, shape in parts.items()}
        for name, shape in wanted.items():
            if (item := weights.get(name)) is None:
                raise ModelError(f"{where} lacks the weight {name}.")
            if item.shape != shape:
                raise ModelError(
                    f"{where}: the weight {name} has the shape {list(item.shape)}, "
                    f"but the configuration asks for {list(shape)}."
                )
            if not (item.type == FLOAT32 or (item.type == INTGEMM8 and item.multiplier > 0)):
                raise ModelError(f"{where}: the weight {name} is damaged.")
        if unknown := sorted(weights.keys() - wanted.keys()):
            raise ModelError(f"{where} has the weight {unknown[0]}, which Tolka has no place for.")


def _layout(spec: Spec) -> Iterator[tuple[str, Shapes]]:
    """Each of our weights, and the items that make it when stacked."""
    width, hidden, split = spec.width, spec.feed_forward_width, spec.target_vocab_size
    yield TABLES[0], {"encoder_Wemb" if split else "Wemb": (spec.vocab_size, width)}
    for name in TABLES[1:]:
        yield name, {"decoder_Wemb" if split else "Wemb": (spec.output_size, width)}
    yield "decoder.output.bias", {"decoder_ff_logit_out_b": (1, spec.output_size)}

    # Our module, their sublayer, the letters after its W and b, the inputs and the outputs.
    feed_forward = [
        ("feed_forward.expand", "ffn", "1", width, hidden),
        ("feed_forward.contract", "ffn", "2", hidden, width),
    ]
    encoder = [
        ("self_attention.query_key_value", "self", "qkv", width, width),
        ("self_attention.output", "self", "o", width, width),
    ]
    decoder = [
        ("self_attention.forget", "rnn", "f", width, width),
        ("cross_attention.query", "context", "q", width, width),
        ("cross_attention.key_value", "context", "kv", width, width),
        ("cross_attention.output", "context", "o", width, width),
    ]
    encoder_norms = {"self_attention": "self_Wo", "feed_forward": "ffn_ffn"}
    decoder_norms = encoder_norms | {"self_attention": "rnn_ffn", "cross_attention": "context_Wo"}
    for half, count, linears, norms in (
        ("encoder", spec.encoder_layers, encoder, encoder_norms),
        ("decoder", spec.decoder_layers, decoder, decoder_norms),
    ):
        for index in range(count):
            ours, theirs = f"{half}.layers.{index}", f"{half}_l{index + 1}"
            for module, sublayer, letters, inputs, outputs in linears + feed_forward:
                for kind, letter, rows in (("weight", "W", inputs), ("bias", "b", 1)):
                    names = [f"{theirs}_{sublayer}_{letter}{last}" for last in letters]
                    yield f"{ours}.{module}.{kind}", dict.fromkeys(names, (rows, outputs))
            for module, sublayer in norms.items():
                yield f"{ours}.{module}_norm.weight", {f"{theirs}_{sublayer}_ln_scale": (1, width)}
                yield f"{ours}.{module}_norm.bias", {f"{theirs}_{sublayer}_ln_bias": (1, width)}
            if half == "decoder":
                yield f"{ours}.self_attention.candidate.weight", {f"{theirs}_rnn_W": (width, width)}


def _reserved(side: Side) -> list[str]:
    return list(filter(RESERVED.fullmatch, side.pieces))


def _pair(source_code: str, target_code: str) -> Pair | None:
    source, target = standard_tag(source_code), standard_tag(target_code)
    return (source, target) if source and target and source != target else None


def _pair_in(joined: str) -> Pair | None:
    """As in `ende` or `zh_hanten`. Of several readings, as `enhbs` has, the one with English."""
    cuts = (_pair(joined[:at], joined[at:].lstrip("-_")) for at in range(len(joined)))
    pairs = set(filter(None, cuts))
    pairs = {pair for pair in pairs if "en" in pair} or pairs
    return pairs.pop() if len(pairs) == 1 else None
