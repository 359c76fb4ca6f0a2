import re

from tests.deploy.files import (
    PROMETHEUS,
    ROOT,
    alert_rules,
    dashboard_queries,
    output_of,
    read_yaml,
)
from tests.fixtures.programs import require_program
from tolka.metrics import REGISTRY, STORE_REGISTRY

FAMILIES = {family.name for each in (REGISTRY, STORE_REGISTRY) for family in each.collect()}


def families_in(text):
    names = re.findall(r"\btolka_[a-z_]+", text)
    return {re.sub(r"_(total|bucket|sum|count)$", "", name) for name in names}


def test_promtool_accepts_the_config_and_the_alerts_pass_their_tests():
    promtool = require_program("promtool")
    assert "SUCCESS" in output_of(promtool, "check", "config", "prometheus.yml", cwd=PROMETHEUS)
    assert "SUCCESS" in output_of(promtool, "test", "rules", "alerts_test.yml", cwd=PROMETHEUS)


def test_every_alert_is_seen_to_fire_and_is_explained():
    cases = read_yaml(PROMETHEUS / "alerts_test.yml")["tests"]
    checks = [check for case in cases for check in case["alert_rule_test"]]
    fired = {check["alertname"] for check in checks if check.get("exp_alerts")}
    explained = set(re.findall(r"`(Tolka\w+)`", (ROOT / "docs/monitoring.md").read_text()))
    assert {rule["alert"] for rule in alert_rules()} == fired == explained


def test_alerts_name_real_metrics_and_the_dashboard_and_the_manual_show_them_all():
    assert families_in(" ".join(rule["expr"] for rule in alert_rules())) <= FAMILIES
    assert families_in(" ".join(dashboard_queries())) == FAMILIES
    assert families_in((ROOT / "docs/monitoring.md").read_text()) == FAMILIES
