"""The strings or paragraphs of a file, and where each is in its text. `--update` needs them."""
