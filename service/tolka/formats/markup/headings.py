"""Keeps each heading's anchor, which generators make from its words, so that links still land."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

import regex

from tolka.formats.markup.site_syntax import ATTRIBUTE_LIST
from tolka.formats.template import Part, then


@dataclass(frozen=True)
class _Scheme:
    slug: Callable[[str], str]
    separator: str  # before the number that tells equal headings apart


def _github_slug(text: str) -> str:
    return regex.sub(r"[^\p{L}\p{N}\p{M}_ -]", "", text.lower()).replace(" ", "-")


def _mkdocs_slug(text: str) -> str:
    text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", text).strip().lower())


def _pandoc_slug(text: str) -> str:
    words = re.sub(r"[^\w\s.-]", "", text.lower()).split()
    return re.sub(r"\A[\W\d_]+", "", "-".join(words))


_GITHUB = _Scheme(_github_slug, "-")  # Hugo's and Docusaurus's too
_MKDOCS = _Scheme(_mkdocs_slug, "_")
_PANDOC = _Scheme(_pandoc_slug, "-")

# `{#id}` is the cleanest form, but GitHub and plain MkDocs print it. An HTML anchor works there,
# but Hugo drops it, and so does Pandoc in a PDF. So these signs of a generator choose the form.
_PANDOC_SIGNS = re.compile(
    r"\A% \S|^(?:bibliography|documentclass|header-includes|csl):|\[@\w", re.M
)
_HUGO_OR_DOCUSAURUS_SIGNS = re.compile(
    r"\A\+\+\+|\{\{[<%]|^\s?\"?(?:weight|linkTitle|draft|aliases|sidebar_position|sidebar_label)\"?:",
    re.M,
)
_FRAGMENT = re.compile(r"""(?:\]\(<?|\]:[ \t]*+|href=["']?)#([^\s()<>"']++)""")
_ATTRIBUTES = re.compile(rf"(?:{ATTRIBUTE_LIST}|\{{/\* #[^{{}}]*+\}})\Z")
_HAS_ID = re.compile(r"[{\s:](?:#|id=)")


class Anchors:
    """Of one page. `signs` is its front matter and its text without code blocks."""

    def __init__(self, source: str, signs: str, plain: Callable[[str], str], every: bool) -> None:
        """Unless `every` is set, only the headings that the page itself links to get an anchor."""
        self._plain, self._every = plain, every
        self._linked = {unquote(fragment) for fragment in _FRAGMENT.findall(source)}
        self._seen = {scheme: Counter[str]() for scheme in (_GITHUB, _MKDOCS, _PANDOC)}
        self._scheme: _Scheme | None = None  # of a generator that reads `{#id}`
        if _PANDOC_SIGNS.search(signs):
            self._scheme = _PANDOC
        elif _HUGO_OR_DOCUSAURUS_SIGNS.search(signs):
            self._scheme = _GITHUB

    def keep(self, source: str, heading: Part) -> Part:
        """The heading, with the anchor that `source` had. Call for each heading in order."""
        attributes = _ATTRIBUTES.search(source)
        if attributes and _HAS_ID.search(attributes[0]):
            return heading
        text = self._plain(source[: attributes.start()] if attributes else source)
        old = {scheme: self._unique(scheme, text) for scheme in self._seen}
        likely = [self._scheme] if self._scheme else [_GITHUB, _MKDOCS]
        linked = [scheme for scheme, slug in old.items() if slug in self._linked]
        wanted = {scheme: old[scheme] for scheme in [*likely * self._every, *linked] if old[scheme]}

        def anchored(written: str) -> str:
            found = _ATTRIBUTES.search(written) if attributes else None
            words, rest = (written[: found.start()].rstrip(), found[0]) if found else (written, "")
            new = self._plain(words)
            lost = [slug for each, slug in wanted.items() if each.slug(new) != each.slug(text)]
            if not lost:
                return written
            first, *others = dict.fromkeys(lost)
            if self._scheme:
                rest = f"{rest[:-1].rstrip()} #{first}}}" if rest else f"{{#{first}}}"
            elements = (f'<a id="{slug}"></a>' for slug in [first] * (not self._scheme) + others)
            return words + "".join(elements) + (f" {rest}" if rest else "")

        return then(heading, anchored) if wanted else heading

    def _unique(self, scheme: _Scheme, text: str) -> str:
        slug, seen = scheme.slug(text), self._seen[scheme]
        seen[slug] += 1
        return f"{slug}{scheme.separator}{seen[slug] - 1}" if seen[slug] > 1 and slug else slug
