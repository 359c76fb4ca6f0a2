"""The settings of a training run."""

from dataclasses import dataclass

from tolka_model.transformer.spec import Spec


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's, but for its batches of 50,000 tokens on eight GPUs."""

    batch_tokens: int = 8000  # source and target together
    learning_rate: float = 7e-4  # at its peak; the paper's is (width * warmup_steps) ** -0.5
    warmup_steps: int = 4000
    dropout: float = 0.1
    label_smoothing: float = 0.1
    averaged_checkpoints: int = 5

    # The paper has none of these.
    relative_rates: bool = False  # multiply each tensor's rate by the size of its weights
    cooldown_share: float = 0.0  # of the time: at its end the rate falls to zero
    initial_share: float = 0.0  # of the weights before training, in the final average
    max_gradient_norm: float = 1.0
    patience: int = 5  # stop after so many validations with no new best, once warm-up is over
    seed: int = 0


# A new model, and how to train it. `vocab_size` is an upper limit.
BASE = Spec(), Recipe()
TINY = (  # for a CPU, and tens of thousands of sentences
    Spec(
        vocab_size=8000,
        encoder_layers=3,
        decoder_layers=3,
        width=256,
        heads=4,
        feed_forward_width=1024,
    ),
    Recipe(batch_tokens=2000, learning_rate=1.2e-3, warmup_steps=600, cooldown_share=0.3),
)

FINE_TUNING = Recipe(
    batch_tokens=800,
    learning_rate=3e-3,
    warmup_steps=40,
    dropout=0.0,  # a few epochs are too few for it to pay
    label_smoothing=0.0,
    relative_rates=True,  # T5's weights are ten times the size of Marian's
    cooldown_share=0.3,
    initial_share=0.2,  # gives back general ability, and costs little of what was learned
)
