"""How Android spells a language in the name of a resource folder."""

import re
from pathlib import Path

from tolka.errors import TolkaError

ANY_QUALIFIER = r"[a-z]{2}(?:-r[A-Z]{2})?|b\+[a-z]{2}(?:\+[A-Za-z0-9]{2,4}){0,2}"


def qualifier(language: str) -> str:
    """`de`, `pt-rBR`, or `b+zh+Hant` for what the short form cannot say."""
    base, *rest = re.split("[-_]", language.lower())
    rest = [{2: each.upper(), 4: each.title()}.get(len(each), each) for each in rest]
    if not rest:
        return base
    if len(rest) == 1 and len(rest[0]) == 2:
        return f"{base}-r{rest[0]}"
    return "+".join(["b", base, *rest])


def language_of(name: str) -> str:
    """The reverse of `qualifier`. A language code stays as it is."""
    return re.sub(r"-r(?=[A-Z]{2}$)", "-", name.removeprefix("b+").replace("+", "-"))


def check_folder(output: Path, language: str) -> None:
    """Android's build fails on a folder such as `values-fr-CA`."""
    name, right = output.parent.name, qualifier(language)
    if output.suffix != ".xml" or not name.startswith("values-") or right == language.lower():
        return
    valid = re.sub(rf"(?<=-){re.escape(language)}(?=-|$)", right, name)
    if valid != name:
        raise TolkaError(
            f"{name} is no valid folder name on Android, which needs {valid}. "
            "Write values-{android} in -o to get that.",
            "bad_output",
        )
