"""What `tolka.Translator` and `tolka.Client` both offer, so that one can stand in for the other."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self, overload

from tolka.errors import TolkaError
from tolka.results import Detection, Language, TranslatedFile, Translation


class Interface(ABC):
    """Every failure is a `TolkaError`."""

    @overload
    def translate(self, text: str, target_lang: str, **options: Any) -> Translation: ...

    @overload
    def translate(
        self, text: Sequence[str], target_lang: str, **options: Any
    ) -> list[Translation]: ...

    def translate(
        self,
        text: str | Sequence[str],
        target_lang: str,
        *,
        on_delta: Callable[[int, str], None] | None = None,
        **options: Any,
    ) -> Translation | list[Translation]:
        """`options` are the fields of POST /translate.

        `on_delta` is given a text's index and more of its translation, as that is written.
        """
        texts = list(text) if isinstance(text, Sequence) and not isinstance(text, str) else [text]
        if not all(isinstance(each, str) for each in texts):
            raise TolkaError("text must be a string or a list of strings.", "invalid_request")
        translations = self._translate(texts, target_lang, options, on_delta)
        return translations[0] if isinstance(text, str) else translations

    @abstractmethod
    def translate_file(
        self,
        content: bytes,
        filename: str,
        target_lang: str,
        *,
        on_progress: Callable[[int, int], None] | None = None,
        **options: Any,
    ) -> TranslatedFile:
        """`options` are the fields of POST /translate/file.

        `on_progress` is given how much is done, and of how much.
        """

    @abstractmethod
    def languages(self) -> list[Language]: ...

    @abstractmethod
    def detect(self, text: str) -> list[Detection]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def _translate(
        self,
        texts: list[str],
        target_lang: str,
        options: dict[str, Any],
        on_delta: Callable[[int, str], None] | None,
    ) -> list[Translation]: ...
