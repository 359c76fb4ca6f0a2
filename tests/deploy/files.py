import json
import subprocess
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[2]
PROMETHEUS = ROOT / "deploy/prometheus"


def read_yaml(path):
    return yaml.safe_load((ROOT / path).read_text())


def alert_rules():
    return [
        rule for group in read_yaml(PROMETHEUS / "alerts.yml")["groups"] for rule in group["rules"]
    ]


def dashboard_queries():
    dashboard = json.loads((ROOT / "deploy/grafana/dashboards/tolka.json").read_text())
    return [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
