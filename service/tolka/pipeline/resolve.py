"""Finds an adapter for each leg of a request's routes, once, so that a pair keeps its model."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from tolka.errors import TolkaError
from tolka.languages.pairs import PIVOT
from tolka.languages.router import Leg, Route, is_auto
from tolka.pipeline.adapter import Adapter, AdaptersOf, Models
from tolka.pipeline.compute import cancellable, compute
from tolka.pipeline.formality import check_formality
from tolka.pipeline.options import Options
from tolka.pipeline.plan import OVERHEAD, Plan
from tolka.pipeline.remembered import recall
from tolka.text.draft import Draft
from tolka.text.words import has_letters

Waiting = Callable[[], AbstractContextManager[object]]  # entered while a model is made ready


async def resolve(
    plans: list[Plan], models: Models, options: Options, waiting: Waiting
) -> tuple[list[Plan], AdaptersOf]:
    """The plans change if a detected language has no model, or a model writes another variant."""
    routes = {id(r): r for plan in plans for each in plan.passages for r in each.routes}.values()
    found = {leg: models.ready(leg, options) for route in routes for leg in route.legs}
    for last in {route.legs[-1]: None for route in routes if route.legs}:
        check_formality(last, models, options)  # before anything is downloaded
    missing: dict[Leg, str] = {}  # what to say of a detected language
    if not all(found.values()):
        size = sum(plan.characters + OVERHEAD * plan.sentence_count for plan in plans)
        needed = await compute(size, _needed_routes, plans, options)
        with waiting():
            await _wait_for(found, missing, needed, models, options)

    def adapters_of(route: Route) -> Sequence[Adapter]:
        adapters = [adapter for leg in route.legs if (adapter := found[leg])]
        return adapters if len(adapters) == len(route.legs) else ()

    def served(route: Route) -> Route:
        if route.legs and route.legs[0] in missing:
            return route.unserved(missing[route.legs[0]])
        last = found.get(route.legs[-1]) if route.legs else None
        if last and last.target_lang != route.target_lang:
            return replace(route, target_lang=last.target_lang)
        return route

    if all(served(route) is route for route in routes):
        return plans, adapters_of
    return [_with_routes(plan, served) for plan in plans], adapters_of


def _needed_routes(plans: list[Plan], options: Options) -> list[Route]:
    needed: dict[int, Route] = {}
    for sentence in cancellable(each for plan in plans for each in plan.sentences()):
        if id(sentence.route) not in needed and _needs_model(sentence.draft, options):
            needed[id(sentence.route)] = sentence.route
    return list(needed.values())


def _needs_model(sentence: Draft, options: Options) -> bool:
    if options.memory and recall(options.memory, sentence, 0, align=False):
        return False
    return options.raw or has_letters(sentence.text) or any(mark.term for mark in sentence.marks)


async def _wait_for(
    found: dict[Leg, Adapter | None],
    missing: dict[Leg, str],
    routes: list[Route],
    models: Models,
    options: Options,
) -> None:
    def is_guessed(leg: Leg) -> bool:
        return is_auto(options.source_lang) and leg.source_lang != PIVOT

    sure = {route.legs[0] for route in routes if route.legs and not route.is_doubtful}

    async def wait(leg: Leg) -> None:
        may_download = not is_guessed(leg) or leg in sure
        try:
            found[leg] = await models.adapter(leg, options, may_download)
        except TolkaError as error:
            if not is_guessed(leg) or error.code != "model_unavailable":
                raise
            why = f"whose model cannot be had ({error.message.rstrip('.')})"
            missing[leg] = why if may_download else "but that is too unsure to download its model"

    legs = dict.fromkeys(leg for route in routes for leg in route.legs if not found[leg])
    for guessed in False, True:  # if the target has no model, no source's is downloaded
        await asyncio.gather(*(wait(leg) for leg in legs if is_guessed(leg) == guessed))


def _with_routes(plan: Plan, change: Callable[[Route], Route]) -> Plan:
    passages = [replace(each, routes=list(map(change, each.routes))) for each in plan.passages]
    return replace(plan, route=change(plan.route), passages=passages)
