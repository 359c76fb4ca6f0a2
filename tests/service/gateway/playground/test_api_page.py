"""Swagger UI at /docs."""

from dataclasses import replace

import httpx
import pytest
from playwright.sync_api import expect

from tests.fixtures.app import serving
from tests.fixtures.backends import Reverser
from tests.fixtures.toy import write_toy_checkpoint
from tests.fixtures.waiting import wait_until
from tolka.gateway.app import create_app
from tolka.models.offered import Offered
from tolka.settings import Settings
from tolka_model.checkpoints.loader import open_checkpoint


@pytest.fixture
def french_to_spanish(tmp_path):
    """A gateway that serves neither of the languages that the examples are written for."""
    toy = open_checkpoint(str(write_toy_checkpoint(tmp_path / "toy")))
    offered = Offered([replace(toy, prompts={("fr", "es"): toy.prompts["en", "de"]})])
    app = create_app(Settings(data_dir=tmp_path, self_test=False), offered, Reverser())
    with serving(app) as url:
        wait_until(lambda: httpx.get(f"{url}/readyz").is_success)
        yield url


def try_it_out(page, operation_id, ids):
    """The reply to the values as they are filled in. Only a file and an id must be supplied."""
    block = page.locator(f".opblock[id$='-{operation_id}']")
    block.locator(".opblock-summary-control").dispatch_event("click")
    block.get_by_text("Try it out").dispatch_event("click")
    execute = block.locator("button.execute")
    expect(execute).to_be_visible()
    for field in block.locator("tr[data-param-in=path] input").all():
        field.fill(ids[field.get_attribute("placeholder")])
        page.wait_for_timeout(400)  # Swagger UI takes a typed value after 350 ms
    for field in block.locator("tr:has(.required) input[type=file]").all():
        field.set_input_files({"name": "a.txt", "mimeType": "", "buffer": b"Bonjour,Hola"})
    with page.expect_response(lambda response: response.request.resource_type == "fetch") as sent:
        execute.dispatch_event("click")
    reply = sent.value
    assert reply.ok, (operation_id, reply.text())
    block.locator(".opblock-summary-control").dispatch_event("click")
    return reply


def test_try_it_out_succeeds_as_it_is_filled_in(visit, french_to_spanish):
    page = visit(french_to_spanish, wait=False)
    document = httpx.get(f"{french_to_spanish}/openapi.json").json()
    operations = [each for path in document["paths"].values() for each in path.values()]
    for operation in operations:
        operation["responses"] = {}  # drawing them takes most of the time
    page.route("**/openapi.json", lambda route: route.fulfill(json=document))
    page.goto(f"{french_to_spanish}/docs")
    filled_in = [
        each["operationId"]
        for each in operations
        if "requestBody" in each or any(p["in"] == "query" for p in each.get("parameters", ()))
        if "document_key" not in str(each)  # only an upload can tell it
    ]
    assert len(filled_in) > 12
    ids = {}
    for operation_id in filled_in:
        reply = try_it_out(page, operation_id, ids)
        if "json" in reply.headers.get("content-type", "") and isinstance(reply.json(), dict):
            ids |= reply.json()
