"""`tolka keys` and `tolka usage`, which call the admin routes of a running service."""

import sys
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer
from typer import Argument, Option

from tolka.cli.tables import print_table
from tolka.cli.terminal import print_lines, say
from tolka.errors import TolkaError

if TYPE_CHECKING:
    from httpx import Response

keys = typer.Typer(
    name="keys",
    help="Make, change, rotate and revoke a running service's keys. It needs TOLKA_ADMIN_KEY.",
    no_args_is_help=True,
)

Url = Annotated[str | None, Option(help="The service: http://127.0.0.1:8000.")]
KeyId = Annotated[str, Argument(help="As `tolka keys list` shows it.")]
Quota = Annotated[str | None, Option(metavar="N", help="The monthly quota, or `none`.")]
Rate = Annotated[str | None, Option(metavar="N", help="A limit, or `none` for the service's.")]
Expiry = Annotated[
    str | None, Option(metavar="DATE", help="As in 2030-12-31 or 2030-12-31T18:00Z, or `none`.")
]

_KEY_COLUMNS = {
    "key_id": "id",
    "name": "name",
    "status": "status",
    "characters_this_month": "this month",
    "characters_per_month": "quota",
    "characters_per_minute": "characters/min",
    "requests_per_minute": "requests/min",
    "expires": "expires",
}


@keys.command()
def create(
    name: Annotated[str, Argument(help="Whose it is.")],
    characters_per_month: Quota = None,
    characters_per_minute: Rate = None,
    requests_per_minute: Rate = None,
    expires: Expiry = None,
    url: Url = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    fields = _fields(
        name, characters_per_month, characters_per_minute, requests_per_minute, expires
    )
    _print_secret(_call(url, "POST", "/admin/keys", json=fields).json())


@keys.command("list")
def list_keys(url: Url = None) -> None:
    """List the keys, with their limits and this month's characters."""
    _print_rows(_call(url, "GET", "/admin/keys").json()["keys"], _KEY_COLUMNS)


@keys.command()
def change(
    key_id: KeyId,
    name: Annotated[str | None, Option(help="Whose it is.")] = None,
    characters_per_month: Quota = None,
    characters_per_minute: Rate = None,
    requests_per_minute: Rate = None,
    expires: Expiry = None,
    url: Url = None,
) -> None:
    """Change a key's name, limits or expiry."""
    fields = _fields(
        name, characters_per_month, characters_per_minute, requests_per_minute, expires
    )
    _print_rows([_call(url, "PATCH", _path(key_id), json=fields).json()], _KEY_COLUMNS)


@keys.command()
def rotate(key_id: KeyId, url: Url = None) -> None:
    """Print a new key that owns what the old one did. The old one stops working."""
    _print_secret(_call(url, "POST", f"{_path(key_id)}/rotate").json())


@keys.command()
def revoke(key_id: KeyId, url: Url = None) -> None:
    """Refuse a key for good."""
    _call(url, "DELETE", _path(key_id))
    say(f"Revoked {key_id}.")


def usage(
    first: Annotated[
        str | None, Option("--from", metavar="DATE", help="The first day, as in 2030-12-01.")
    ] = None,
    last: Annotated[str | None, Option("--to", metavar="DATE", help="The last day.")] = None,
    csv: Annotated[bool, Option("--csv", help="Print CSV instead of a table.")] = False,
    url: Url = None,
) -> None:
    """Show a running service's usage by day, key and pair. It needs TOLKA_ADMIN_KEY."""
    query = {"from": first, "to": last, "format": "csv" if csv else None}
    reply = _call(url, "GET", "/admin/usage", params={k: v for k, v in query.items() if v})
    if csv:
        sys.stdout.buffer.write(reply.content)
        return
    rows = reply.json()["usage"]
    total = {name: sum(row[name] for row in rows) for name in ("characters", "requests")}
    columns = {"date": "date", "key_id": "id", "name": "name", "source_lang": "from"}
    columns |= {"target_lang": "to", "characters": "characters", "requests": "requests"}
    _print_rows([*rows, {"date": "total", **total}], columns)


def _fields(
    name: str | None, month: str | None, minute: str | None, requests: str | None, end: str | None
) -> dict[str, Any]:
    """The service checks them."""
    given = {
        "characters_per_month": month,
        "characters_per_minute": minute,
        "requests_per_minute": requests,
        "expires": end,
    }
    fields: dict[str, Any] = {} if name is None else {"name": name}
    for field, text in given.items():
        if text is not None:
            is_number = text.isdecimal() and field != "expires"
            fields[field] = None if text.lower() == "none" else int(text) if is_number else text
    return fields


def _path(key_id: str) -> str:
    if key_id.startswith("tk_"):  # it must not get into a proxy's log
        raise TolkaError("That is a key. Give its id, from `tolka keys list`.", "invalid_request")
    return f"/admin/keys/{quote(key_id, safe='')}"


def _call(url: str | None, method: str, path: str, **body: Any) -> "Response":
    from contextlib import closing

    from tolka.client.connection import Connection
    from tolka.settings import load_settings

    settings = load_settings()
    if not settings.admin_key:
        raise TolkaError("Set TOLKA_ADMIN_KEY to the service's admin key.", "missing_key")
    connection = Connection(url or settings.url, settings.admin_key, timeout=120, patience=0)
    try:
        with closing(connection), connection.request(method, path, **body) as response:
            response.read()
            return response
    except TolkaError as error:
        if error.code != "not_found":
            raise
        message = "The service has no admin routes. Start it with TOLKA_ADMIN_KEY."
        raise TolkaError(message, error.code) from None


def _print_secret(key: dict[str, Any]) -> None:
    """Alone on the standard output, for a script."""
    say(f"The key of {key['name']}, with the id {key['key_id']}. It is shown only this once:")
    print_lines(key["key"])


def _print_rows(rows: list[dict[str, Any]], columns: dict[str, str]) -> None:
    def cell(value: object) -> str:
        return f"{value:,}" if isinstance(value, int) else str(value or "")

    print_table([[*columns.values()], *([cell(row.get(name)) for name in columns] for row in rows)])
