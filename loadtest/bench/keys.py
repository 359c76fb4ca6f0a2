"""What a request costs with many keys, against one key, on two runs of `tolka serve`.

    python -m loadtest.bench.keys [--keys 10000] [--rounds 21]

The sentence is in the cache, so the model hides nothing. Each request takes the next key, and each
key has a quota. The exit status is 1 if the target is missed.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from statistics import median

import httpx
import typer

from loadtest.bench.server import our_server

MAX_COST = 1.05
REQUESTS = 2000  # in a round, which is long enough to include the saving of usage
BODY = {"text": "The house is small.", "source_lang": "en", "target_lang": "de"}
ADMIN_KEY = "benchmark"


@contextmanager
def service_with(keys: int, model: str) -> Iterator[tuple[httpx.Client, Iterator[str]]]:
    with tempfile.TemporaryDirectory() as folder:
        variables = {"TOLKA_ADMIN_KEY": ADMIN_KEY, "TOLKA_DATA_DIR": folder}
        with (
            our_server(model, variables | {"TOLKA_SHARE_CACHE": "true"}) as url,
            httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
        ):
            fields = {"name": "customer", "characters_per_month": 10**9}
            made = [post(client, "/admin/keys", ADMIN_KEY, fields) for _ in range(keys)]
            yield client, cycle(each.json()["key"] for each in made)


def post(client: httpx.Client, path: str, key: str, body: object) -> httpx.Response:
    headers = {"Authorization": f"Bearer {key}"}
    return client.post(path, json=body, headers=headers).raise_for_status()


def request_seconds(client: httpx.Client, keys: Iterator[str]) -> float:
    start = time.perf_counter()
    for key in islice(keys, REQUESTS):
        post(client, "/translate", key, BODY)
    return (time.perf_counter() - start) / REQUESTS


def main(keys: int = 10_000, rounds: int = 21, model: str = "google-t5/t5-small") -> None:
    with service_with(1, model) as one, service_with(keys, model) as many:
        pairs = [(request_seconds(*one), request_seconds(*many)) for _ in range(rounds)]
    ratios = sorted(with_many / with_one for with_one, with_many in pairs)
    print(f"One key: {1000 * median(first for first, _ in pairs):.3f} ms a request")
    print(
        f"{keys:,} keys: {median(ratios):.3f} times that, from {ratios[0]:.2f} to {ratios[-1]:.2f}"
        f" (target: at most {MAX_COST})"
    )
    raise typer.Exit(median(ratios) > MAX_COST)


if __name__ == "__main__":
    typer.run(main)
