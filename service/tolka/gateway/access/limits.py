"""The limits on the size of one request. Each is a `max_*` setting."""

from collections.abc import Mapping, Sequence

from tolka.errors import TolkaError
from tolka.formats import count_elements, is_package, measure_file
from tolka.formats.limits import FileSize
from tolka.gateway.file_pool import FilePool
from tolka.pipeline.options import Options
from tolka.settings import Settings

MAX_TERM_CHARACTERS = 1000


class Limits:
    """Each check raises a `TolkaError` that names the limit."""

    def __init__(self, settings: Settings, file_pool: FilePool) -> None:
        self._settings = settings
        self._file_pool = file_pool

    def check_texts(self, texts: Sequence[str], context: str = "") -> int:
        """Returns the number of characters in the texts."""
        self._check("max_texts", len(texts), "texts", "too_many_texts")
        characters = sum(map(len, texts))
        self._check(
            "max_characters", characters + len(context), "characters", "too_many_characters"
        )
        return characters

    async def check_file(self, content: bytes, format: str) -> FileSize:
        """Until a text file is parsed, its size in bytes is used as its number of characters."""
        code = "file_too_large"
        if not is_package(format):
            self._check("max_file_bytes", len(content), "bytes in the file", code)
            return FileSize(len(content), self.check_elements([content], format))
        self._check("max_document_bytes", len(content), "bytes in the file", code)
        size = await self._file_pool.run(measure_file, content, format)
        self._check("max_document_characters", size.characters, "characters in the file", code)
        self._check("max_elements", size.elements, "pieces of text", "too_many_elements")
        return size

    def check_elements(self, sources: Sequence[str | bytes], format: str) -> int:
        """Returns the number of lines and markup signs, on which the cost of parsing depends."""
        count = sum(count_elements(source, format) for source in sources)
        self._check("max_elements", count, "lines and markup signs", "too_many_elements")
        return count

    def check_glossary(self, glossary: Mapping[str, str]) -> None:
        code = "glossary_too_large"
        self._check("max_glossary_entries", len(glossary), "terms in the glossary", code)
        for term in (*glossary, *glossary.values()):
            if not term.strip():
                raise TolkaError("A glossary term is empty.", "invalid_request")
            if len(term) > MAX_TERM_CHARACTERS:
                message = f"A glossary term is longer than {MAX_TERM_CHARACTERS:,} characters."
                raise TolkaError(message, code, 413)

    def check_beams(self, options: Options) -> int:
        """Returns the number of beams that the search will use."""
        most = self._settings.max_beams
        asked = max(options.beam_size or 1, options.alternatives + 1)
        if asked > most:
            message = f"`beam_size` may be at most {most}, and `alternatives` at most {most - 1}."
            raise TolkaError(message, "too_many_beams")
        return max(asked, options.beam_size or self._settings.beam_size)

    def _check(self, setting: str, amount: int, what: str, code: str) -> None:
        limit = getattr(self._settings, setting)
        if amount > limit:
            message = f"There are {amount:,} {what}, and the limit is {limit:,}."
            raise TolkaError(f"{message} Send less, or raise TOLKA_{setting.upper()}.", code, 413)
