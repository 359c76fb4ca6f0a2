"""Requests that the gateway's tests share."""

import json
import socket

from prometheus_client.parser import text_string_to_metric_families

HOUSE = {"text": "The house is small.", "target_lang": "de"}
HAUS = "Das Haus ist klein."


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def translate(http, key=None, **fields):
    return http.post("/translate", json=HOUSE | fields, headers=bearer(key))


def admin(http, method, path, **body):
    """For a gateway with `admin_key="admin"`."""
    return http.request(method, f"/admin/{path}", json=body or None, headers=bearer("admin"))


def make_key(http, name="Acme", **fields):
    return admin(http, "POST", "keys", name=name, **fields).raise_for_status().json()


def upload(http, name="note.txt", content=b"The house is small.\r\n", **fields):
    fields = {"target_lang": "de", **fields}
    return http.post("/translate/file", data=fields, files={"file": (name, content)})


def refusal(response):
    assert response.json().keys() == {"error", "code"}
    return response.status_code, response.json()["code"]


def events(response):
    assert response.headers["content-type"].startswith("text/event-stream")
    blocks = (block.splitlines() for block in response.text.split("\n\n") if block)
    return [(name[len("event: ") :], json.loads(data[len("data: ") :])) for name, data in blocks]


def send_raw(http, length=None, **fields):
    """Send a request without reading its answer. Closing the socket hangs up."""
    body = json.dumps(HOUSE | fields)
    head = "POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json"
    connection = socket.create_connection((http.base_url.host, http.base_url.port), timeout=120)
    connection.sendall(f"{head}\r\nContent-Length: {length or len(body)}\r\n\r\n{body}".encode())
    return connection


def status_of(connection):
    with connection:
        return int(connection.recv(4096).split()[1])


def admitted(http):
    return http.get("/status").json()["gateway"]["requests"]


def samples(http):
    families = text_string_to_metric_families(http.get("/metrics").text)
    return [sample for family in families for sample in family.samples]


def metric(http, name, **labels):
    return sum(
        sample.value
        for sample in samples(http)
        if sample.name == name and labels.items() <= sample.labels.items()
    )
