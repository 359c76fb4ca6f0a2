"""Other services' clients against a real `tolka serve`, whose two gateways share one file."""

import httpx

from tests.service.gateway.dialects.clients import HAUS, HOUSE, deepl_client, libre_client


def test_the_real_clients_and_the_playground(service_url):
    assert libre_client(service_url).translate(HOUSE, "auto", "de") == HAUS
    assert "German" in [x.name for x in deepl_client(service_url).get_target_languages()]
    glossary = deepl_client(service_url).create_glossary("Homes", "EN", "DE", {"house": "Palast"})
    for _ in range(6):  # each on a new connection, to either gateway
        result = deepl_client(service_url).translate_text_with_glossary(HOUSE, glossary)
        assert "Palast" in result.text
    deepl_client(service_url).delete_glossary(glossary)
    assert "playground/app.js" in httpx.get(service_url, timeout=60).text
