"""Schemathesis makes requests from our OpenAPI document, and checks the replies against it."""

import subprocess
import sys

import pytest

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance,use_after_free"
)


@pytest.mark.parametrize(
    "extent",
    [
        "--phases examples,fuzzing --max-examples 8",
        pytest.param("--max-examples 100", marks=pytest.mark.slow),
    ],
)
@pytest.mark.parametrize(("key", "paths"), [("fuzzer", "--exclude"), ("admin", "--include")])
def test_no_request_breaks_the_service_or_the_schema(start_app, tmp_path, extent, key, paths):
    url = start_app(api_keys=["fuzzer"], admin_key="admin", access_log=False)
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json"]
    command += ["--checks", CHECKS, "--header", f"Authorization: Bearer {key}", "--seed", "1"]
    command += [f"{paths}-path-regex", "^/admin"]
    command += ["--request-timeout", "240", "--suppress-health-check", "all", *extent.split()]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(run.stdout)
    assert run.returncode == 0, run.stderr
    assert " passed" in run.stdout
