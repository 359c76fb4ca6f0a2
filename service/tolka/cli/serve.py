"""`tolka serve`: run the service until Ctrl-C or SIGTERM."""

from pathlib import Path
from typing import Annotated

from typer import Option

from tolka.cli import flags

_COUNT = "A count, or bounds for autoscaling such as 1:4."


def serve(
    host: Annotated[str | None, Option(help="The address to listen on: 127.0.0.1.")] = None,
    port: Annotated[int | None, Option(help="The port to listen on: 8000.")] = None,
    model: flags.Model = None,
    languages: flags.Languages = None,
    catalogue: flags.Catalogue = None,
    escalate_to: flags.EscalateTo = None,
    escalate_below: flags.EscalateBelow = None,
    device: flags.Device = None,
    precision: flags.Precision = None,
    gateways: Annotated[str | None, Option(metavar="N", help="Gateway replicas.")] = None,
    encoders: Annotated[str | None, Option(metavar="N", help=f"Encoders. {_COUNT}")] = None,
    decoders: Annotated[str | None, Option(metavar="N", help=f"Decoders. {_COUNT}")] = None,
    beam_size: flags.BeamSize = None,
    redis_url: Annotated[str | None, Option(help="Redis, for what gateways share.")] = None,
    data_dir: Annotated[Path | None, Option(help="Where glossaries live without Redis.")] = None,
    address: Annotated[
        str | None, Option(metavar="RAY", help="Run on this Ray cluster instead of starting one.")
    ] = None,
) -> None:
    """Serve translations over HTTP."""
    from tolka.settings import load_settings

    settings = load_settings(
        host=host,
        port=port,
        model=model,
        languages=languages,
        catalogue=catalogue,
        escalate_to=escalate_to,
        escalate_below=escalate_below,
        device=device,
        precision=precision,
        gateways=gateways,
        encoders=encoders,
        decoders=decoders,
        beam_size=beam_size,
        redis_url=redis_url,
        data_dir=data_dir,
        address=address,
    )
    from tolka.cluster.local.launcher import run_service

    run_service(settings)
