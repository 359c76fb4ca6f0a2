"""Between text and one model's tokens."""
