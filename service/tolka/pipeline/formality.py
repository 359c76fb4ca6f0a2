"""Whether `formality` can be heeded, which the last model of a route decides."""

from tolka.errors import TolkaError
from tolka.languages.pairs import PIVOT
from tolka.languages.router import Leg, is_auto
from tolka.pipeline.adapter import Models
from tolka.pipeline.options import Options
from tolka_model.checkpoints.tags import standard_tag


def check_formality(last: Leg, models: Models, options: Options) -> None:
    if options.formality in ("more", "less") and not _heeds(last, models, options):
        adapter = models.ready(last, options)
        raise TolkaError(
            f"{adapter.name if adapter else last.model} cannot heed formality, which needs a "
            f"chat model. Choose one with model, or send prefer_{options.formality}.",
            "formality_unsupported",
        )


def check_formality_ahead(models: Models, options: Options) -> None:
    """Before the text is read. Its language may be unknown, so one that would pass is enough."""
    if options.formality in ("more", "less"):
        legs = list(_last_legs(models, options).values())
        if legs and not any(_heeds(leg, models, options) for leg in legs):
            check_formality(legs[0], models, options)


def supports_formality(models: Models, target_lang: str) -> bool:
    """From English. If that is not served, from every language that is."""
    if not models.has_chat_models:
        return False
    options = Options(target_lang)
    by_source = _last_legs(models, options)
    legs = [by_source[PIVOT]] if PIVOT in by_source else by_source.values()
    return bool(legs) and all(_heeds(leg, models, options) for leg in legs)


def _heeds(last: Leg, models: Models, options: Options) -> bool:
    """A chat model is always ready, so one that is not cannot."""
    adapter = models.ready(last, options)
    return bool(adapter and adapter.takes_formality)


def _last_legs(models: Models, options: Options) -> dict[str, Leg]:
    """By the language that the text may be in."""
    source, target, model = options.source_lang, options.target_lang, options.model
    if is_auto(source):
        pairs, tag = models.router.pairs_of(model), standard_tag(target) or ""
        own = pairs.source(tag)
        paths = {each: pairs.path(each, tag) for each in sorted(pairs.sources) if each != own}
    else:
        paths = {source: models.router.route("", source, target, model).legs}
    return {language: legs[-1] for language, legs in paths.items() if legs}
