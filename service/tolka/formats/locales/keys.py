"""A string's key, which is its place. It is the same in a file and in its translation."""

_LONGEST = 200  # characters; every value below a key repeats it


def child_key(parent: str, name: str) -> str:
    """Such as `menu.open`."""
    if not name.isprintable():
        name = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)
    return _shortened(f"{parent}.{name}" if parent else name)


def item_key(parent: str, index: int | str) -> str:
    """Such as `days[2]` or `files[one]`."""
    return _shortened(f"{parent}[{child_key('', str(index))}]")


def _shortened(key: str) -> str:
    return key if len(key) <= _LONGEST else "…" + key[1 - _LONGEST :]
