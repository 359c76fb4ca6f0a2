"""Published checkpoints and their tokenisers. Only `weights` imports torch."""
