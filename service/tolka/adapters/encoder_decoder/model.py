"""A checkpoint, set up for one language pair."""

from tolka.adapters.encoder_decoder.alphabet import shared_alphabet
from tolka.adapters.encoder_decoder.habits import habits_of
from tolka.pipeline.checking.confidence import Scale
from tolka_model.checkpoints.checkpoint import Checkpoint


class Model:
    """The languages are a key of `checkpoint.prompts`. `full_precision` runs it in float32."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        source_lang: str,
        target_lang: str,
        scale: Scale,
        full_precision: bool = False,
    ) -> None:
        self.name = checkpoint.name
        self.checkpoint = checkpoint
        self.source_lang = source_lang
        self.target_lang = target_lang
        self.scale = scale
        self.full_precision = full_precision
        self.prompt = checkpoint.prompts[source_lang, target_lang]
        self.habits = habits_of(checkpoint)
        self.alphabet = shared_alphabet(checkpoint.tokenizer)
