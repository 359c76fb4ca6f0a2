"""Why a document cannot be read, and what to do about it."""

from pathlib import PurePath

from tolka.errors import TolkaError

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # holds the old formats, and encrypted ones
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_OLD_EXTENSIONS = (".doc", ".dot", ".ppt", ".pps", ".xls", ".rtf")
_SAVE_AS = {
    ".key": ".pptx",
    ".pages": ".docx",
    **dict.fromkeys((".numbers", ".ods", ".xlsb", ".xlsm"), ".xlsx"),
}


def check_name(filename: str) -> None:
    suffix = PurePath(filename).suffix.lower()
    if suffix == ".pdf":
        raise _pdf()
    if suffix in _OLD_EXTENSIONS:
        raise _old_format()
    if suffix in _SAVE_AS:
        message = f"Cannot translate {suffix}. Open the file, and save it as {_SAVE_AS[suffix]}."
        raise TolkaError(message, "unsupported_format")


def not_a_zip(content: bytes) -> TolkaError:
    """By what the file really is, whatever its name says."""
    if content.startswith(_COMPOUND_FILE):
        return encrypted() if _ENCRYPTED_STREAM in content else _old_format()
    if content.startswith(b"{\\rtf"):
        return _old_format()
    if b"%PDF-" in content[:1024]:
        return _pdf()
    if content.startswith(b"PK"):
        return damaged("it is cut off, or its list of parts is broken")
    return damaged("it is no zip archive" if content else "it is empty")


def damaged(cause: str) -> TolkaError:
    return TolkaError(
        f"The document is damaged, or is not what its name says: {cause}. Open it in the program "
        "that made it, and save a new copy.",
        "bad_document",
    )


def encrypted() -> TolkaError:
    return TolkaError(
        "The document is encrypted. Open it, remove its password or protection, and save a copy.",
        "bad_document",
    )


def _old_format() -> TolkaError:
    return TolkaError(
        "The document is in an old Office format. Open it, and save it as .docx, .pptx or .xlsx.",
        "unsupported_format",
    )


def _pdf() -> TolkaError:
    return TolkaError(
        "A PDF cannot be translated. Use the document that it was made from, or open it in Word "
        "and save it as .docx.",
        "unsupported_format",
    )
