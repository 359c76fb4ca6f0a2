import random
from urllib.parse import parse_qsl

import pytest
from starlette.requests import Request

from tolka.errors import TolkaError
from tolka.gateway.http.context import SCOPE_KEY, RequestContext
from tolka.gateway.http.parsing import form_fields
from tolka.gateway.http.replies import render_error


def read(body, query=b""):
    headers = [(b"content-type", b"application/x-www-form-urlencoded")]
    context = RequestContext("id", render_error, body=body)
    scope = {"type": "http", "headers": headers, "query_string": query, SCOPE_KEY: context}
    return form_fields(Request(scope)).multi_items()


def test_a_form_is_read_as_urllib_reads_it():
    chance = random.Random(0)
    parts = [*"%%&=+\\\\xuN41 \n\0ß中😀", "%41", "%5C", "%25", "%2b", "%26", "%C3%9F", "%ff"]
    for _ in range(3000):
        form = "".join(chance.choices(parts, k=chance.randint(0, 12)))
        try:
            expected = parse_qsl(form, keep_blank_values=True, errors="strict")
        except UnicodeDecodeError:
            with pytest.raises(TolkaError, match="UTF-8"):
                read(form.encode())
        else:
            assert read(form.encode()) == expected


def test_the_query_comes_before_the_body():
    assert read(b"a=2&b=3", query=b"a=1") == [("a", "1"), ("a", "2"), ("b", "3")]


def test_the_number_of_fields_is_bounded():
    with pytest.raises(TolkaError, match="fields"):
        read(b"a=1&" * 20_000)
