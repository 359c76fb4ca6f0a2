"""Work on many files at once: the review report."""
