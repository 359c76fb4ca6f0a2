"""`tolka scale`: change the replicas of a running service."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tolka.errors import TolkaError

if TYPE_CHECKING:
    from tolka.settings.cluster import Replicas


def scale(
    changes: Annotated[
        list[str], Argument(metavar="NAME=N...", help="Such as decoder=3, or encoder=1:4.")
    ],
    address: Annotated[
        str | None,
        Option(metavar="RAY", help="The Ray cluster. By default, this machine's `tolka serve`."),
    ] = None,
    port: Annotated[
        int | None, Option(help="Which `tolka serve`, if several run on this machine.")
    ] = None,
) -> None:
    """Set a count of replicas, or bounds for autoscaling, through Ray's authenticated API."""
    from tolka.settings import load_settings

    wanted = dict(_parse_change(change) for change in changes)
    settings = load_settings(address=address, port=port)
    from tolka.cluster.local.scale import scale_service

    scale_service(settings, wanted)
    for deployment, replicas in wanted.items():
        print(f"{deployment}: scaling to {replicas}")


def _parse_change(change: str) -> tuple[str, "Replicas"]:
    from tolka.settings.cluster import DEPLOYMENTS, Replicas

    name, _, count = change.partition("=")
    deployment = name.strip().capitalize().removesuffix("s")
    if deployment not in DEPLOYMENTS:
        message = f"Cannot scale {name!r}. Name gateway, encoder or decoder, as in decoder=3."
        raise TolkaError(message, "bad_scale")
    try:
        return deployment, Replicas.parse(count)
    except ValueError as error:
        raise TolkaError(f"Cannot read {change!r}: {error}.", "bad_scale") from None
