"""The sentences to send."""

from pathlib import Path

BUILT_IN = Path(__file__).with_name("corpus.txt")


def read_corpus(path: Path = BUILT_IN) -> list[str]:
    """One sentence a line, in UTF-8. Blank lines are skipped."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(f"Cannot read the corpus {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ValueError(f"The corpus {path} is not UTF-8 text.") from None
    if "\0" in text:  # UTF-16 without a byte-order mark decodes, but is not what it seems
        raise ValueError(f"The corpus {path} is not UTF-8 text.")
    if sentences := [line.strip() for line in text.split("\n") if line.strip()]:
        return sentences
    raise ValueError(f"The corpus {path} has no sentences.")
