"""Requests that the tests of jobs share."""

from tests.fixtures.waiting import wait_until

NOTE = b"The house is small.\r\n"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def post(http, content=NOTE, name="note.txt", key="any", route="/jobs", **fields):
    fields = {"source_lang": "en", "target_lang": "de", **fields}
    return http.post(route, data=fields, files={"file": (name, content)}, headers=bearer(key))


def submit(http, *arguments, **options):
    response = post(http, *arguments, **options)
    assert response.status_code == 202, response.text
    return response.json()["job_id"]


def describe(http, id, key="any"):
    return http.get(f"/jobs/{id}", headers=bearer(key)).raise_for_status().json()


def await_job(http, id, condition, key="any"):
    return wait_until(lambda: condition(job := describe(http, id, key)) and job, 120)


def await_end(http, id, key="any"):
    return await_job(http, id, lambda job: job["status"] in ("done", "failed"), key)


def result(http, id, key="any"):
    job = await_end(http, id, key)
    assert job["status"] == "done", job
    return http.get(f"/jobs/{id}/result", headers=bearer(key)).raise_for_status()
