"""The dialects that are served. To add one, write a module with a `DIALECT` and list it here."""

from tolka.gateway.dialects import deepl, extensions, google, openai
from tolka.gateway.dialects.libretranslate import routes as libretranslate

DIALECTS = (
    libretranslate.DIALECT,
    deepl.DIALECT,
    extensions.DIALECT,
    openai.DIALECT,
    google.DIALECT,
)
