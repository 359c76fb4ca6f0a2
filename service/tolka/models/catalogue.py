"""The models that are offered without being named, best first."""

import logging
from collections.abc import Sequence

from tolka.models import firefox, opus
from tolka.models.entry import Entry
from tolka.settings.models import ModelSettings
from tolka_model.errors import ModelError

__all__ = ["T5_SMALL", "Entry", "entries"]

T5_SMALL = Entry(
    "google-t5/t5-small", (("en", "de"), ("en", "fr"), ("en", "ro")), "apache-2.0", 243_000_000
)

logger = logging.getLogger(__name__)


def entries(catalogues: Sequence[str], settings: ModelSettings) -> list[Entry]:
    """A registry that cannot be read is an error only if no other catalogue was asked for."""
    found: list[Entry] = []
    for catalogue in catalogues:
        try:
            found += opus.ENTRIES if catalogue == "opus" else firefox.entries(settings)
        except ModelError as error:
            if len(catalogues) == 1:
                raise
            logger.warning("%s Its models are not offered.", error)
    return [*found, T5_SMALL] if catalogues else []
