"""The operator's routes: keys and usage. They exist only with an admin key."""

import csv
import io
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from tolka.errors import TolkaError
from tolka.gateway.access.keys import Keys, header_key
from tolka.gateway.http.context import context_of
from tolka.gateway.http.parsing import form_fields, json_object
from tolka.gateway.http.replies import json_reply
from tolka.gateway.routes.openapi import NEEDS_KEY, Error, error_responses, request_body
from tolka.gateway.routes.schemas import validate
from tolka.store.keys import Key, Status
from tolka.store.stores import Stores
from tolka.store.usage import this_month

_NOT_CACHED = {"Cache-Control": "no-store"}
_FORMULA_OR_NUMBER = re.compile(r"[-=+@＝＋－＠].*|[\W\d]*(?:\d[eE][-+]?)?\d\W*")


def _moment(text: Any) -> datetime:
    with suppress(TypeError, ValueError):
        if 1970 < (moment := datetime.fromisoformat(text)).year < 9999:
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise ValueError("must be a date such as 2030-12-31, or a time such as 2030-12-31T18:00Z")


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f\x7f]+$")
]
Limit = Annotated[int, Field(ge=1, le=10**15)] | None


class KeyChange(BaseModel):
    """A field that is left out stays as it is, and null removes a limit or the expiry."""

    model_config = ConfigDict(extra="forbid")

    name: Name = ""
    characters_per_month: Limit = None
    characters_per_minute: Limit = Field(default=None, description="By default, the service's.")
    requests_per_minute: Limit = Field(default=None, description="By default, the service's.")
    expires: Annotated[datetime, BeforeValidator(_moment)] | None = Field(
        default=None, description="From then on it is refused. A date alone is 00:00 in UTC."
    )

    def fields(self) -> dict[str, Any]:
        given = self.model_dump(exclude_unset=True)
        return given | ({"expires": self.expires.timestamp()} if self.expires else {})


class NewKey(KeyChange):
    name: Name


class KeyInfo(BaseModel):
    key_id: str
    name: str
    status: Status
    characters_this_month: int
    characters_per_month: int | None
    characters_per_minute: int | None
    requests_per_minute: int | None
    created: datetime | None = Field(description="Null for a key of TOLKA_API_KEYS.")
    expires: datetime | None
    revoked: datetime | None


class KeyWithSecret(KeyInfo):
    key: str = Field(description="It is shown this once.")


class KeyList(BaseModel):
    keys: list[KeyInfo]


class UsageQuery(BaseModel):
    first: date = Field(default=date.min, alias="from")
    last: date = Field(default=date.max, alias="to")
    format: Literal["json", "csv"] = "json"


class UsageRow(BaseModel):
    date: date
    key_id: str
    name: str = Field(description="Empty for a key that this service does not know.")
    source_lang: str
    target_lang: str
    characters: int
    requests: int


class UsageReport(BaseModel):
    usage: list[UsageRow]


def admin_routes(keys: Keys, stores: Stores) -> APIRouter:
    async def check_admin(request: Request) -> None:
        keys.check_admin(header_key(request))
        context_of(request).key_label = "admin"

    errors = error_responses(400, 401, 503) | {
        404: {"model": Error, "description": "There is no such key."},
        409: {"model": Error, "description": "The key is revoked."},
    }
    routes = APIRouter(
        prefix="/admin", tags=["Admin"], dependencies=[Depends(check_admin)], responses=errors
    )

    def describe(key: Key) -> dict[str, Any]:
        fields = {name: getattr(key, name, None) for name in KeyInfo.model_fields}
        for name in "created", "expires", "revoked":
            if (seconds := fields[name]) is not None:
                fields[name] = datetime.fromtimestamp(int(seconds), UTC)
        used = stores.usage.characters(key.id, this_month())
        return fields | {"key_id": key.id, "characters_this_month": used}

    @routes.post(
        "/keys", status_code=201, response_model=KeyWithSecret, openapi_extra=_body(NewKey)
    )
    async def create_key(request: Request) -> Response:
        fields = validate(NewKey, json_object(request)).fields()
        key, secret = await stores.keys.create(**fields)
        return json_reply(describe(key) | {"key": secret}, 201, _NOT_CACHED)

    @routes.get("/keys", response_model=KeyList, openapi_extra=NEEDS_KEY)
    async def list_keys() -> Response:
        """Oldest first, with those that are revoked and those of TOLKA_API_KEYS."""
        await stores.usage.sync()
        return json_reply({"keys": [describe(key) for key in await stores.keys.all()]})

    @routes.patch("/keys/{key_id}", response_model=KeyInfo, openapi_extra=_body(KeyChange))
    async def change_key(request: Request, key_id: str) -> Response:
        fields = validate(KeyChange, json_object(request)).fields()
        await stores.usage.sync()
        return json_reply(describe(await stores.keys.change(key_id, **fields)))

    @routes.delete("/keys/{key_id}", status_code=204, openapi_extra=NEEDS_KEY)
    async def revoke_key(key_id: str) -> Response:
        await stores.keys.revoke(key_id)
        return Response(status_code=204)

    @routes.post("/keys/{key_id}/rotate", response_model=KeyWithSecret, openapi_extra=NEEDS_KEY)
    async def rotate_key(key_id: str) -> Response:
        """Give a new secret to the same id, with its limits, usage and what it has stored."""
        key, secret = await stores.keys.rotate(key_id)
        return json_reply(describe(key) | {"key": secret}, headers=_NOT_CACHED)

    query = [
        {"name": name, "in": "query", "schema": schema}
        for name, schema in UsageQuery.model_json_schema()["properties"].items()
    ]

    @routes.get(
        "/usage",
        response_model=UsageReport,
        responses={200: {"content": {"text/csv": {}}}},
        openapi_extra=NEEDS_KEY | {"parameters": query},
    )
    async def usage(request: Request) -> Response:
        """By day, key and pair. Both `from` and `to` are included, and days are those of UTC."""
        asked = validate(UsageQuery, dict(form_fields(request)), strict=False)
        if asked.first > asked.last:
            raise TolkaError("`from` is after `to`.", "invalid_request")
        names = {key.id: key.name for key in await stores.keys.all()}
        rows = [
            (row.date, row.owner, names.get(row.owner, ""), *row[2:])
            for row in await stores.usage.rows(asked.first.isoformat(), asked.last.isoformat())
        ]
        if asked.format == "csv":
            return Response(_csv(rows), media_type="text/csv")
        columns = UsageRow.model_fields
        return json_reply({"usage": [dict(zip(columns, row, strict=True)) for row in rows]})

    return routes


def _body(schema: type[BaseModel]) -> dict[str, Any]:
    example = {"name": "Acme", "characters_per_month": 1_000_000}
    return request_body("application/json", schema.model_json_schema(), customer=example)


def _csv(rows: Iterable[tuple[Any, ...]]) -> str:
    """A spreadsheet runs `=A1` and makes 7 of `007`, unless the cell has an apostrophe first.

    Quotes keep a name in one cell where a semicolon separates them.
    """
    file = io.StringIO()
    csv.writer(file).writerow(UsageRow.model_fields)
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
        (day, id, f"'{name}" if _FORMULA_OR_NUMBER.fullmatch(name) else name, *rest)
        for day, id, name, *rest in rows
    )
    return file.getvalue()
