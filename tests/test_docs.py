"""The manual keeps up with the product."""

import re
from pathlib import Path

import httpx
import pytest
from typer.main import get_command

from tolka.cli.main import app
from tolka.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SETTINGS_PAGE = (ROOT / "docs/settings.md").read_text()


def test_the_settings_page_has_every_setting_and_no_other():
    rows = dict(re.findall(r"^\| `TOLKA_(\w+)` \|.*?\| (.*) \|$", SETTINGS_PAGE, re.MULTILINE))
    assert rows == {name.upper(): f.description for name, f in Settings.model_fields.items()}


def test_the_settings_page_has_every_command_and_flag():
    for name, command in get_command(app).commands.items():
        assert f"`tolka {name}" in SETTINGS_PAGE
        flags = [flag for one in command.params for flag in one.opts if flag.startswith("-")]
        assert [flag for flag in flags if f"`{flag}`" not in SETTINGS_PAGE] == []


def test_every_route_is_in_the_manual(app_url):
    def plain(text):
        return re.sub(r"\{\w+\}", "{}", text)

    manual = plain("".join(page.read_text() for page in PAGES))
    routes = httpx.get(f"{app_url}/openapi.json").json()["paths"]
    assert len(routes) > 10
    assert [r for r in routes if not re.search(rf"[ `]{re.escape(plain(r))}[`?]", manual)] == []


def anchors(page):
    """The ids that GitHub gives to a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)$", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:)([^)]+)", prose)
    assert [link for link in links if not leads_somewhere(link, page)] == []


def test_deployment_files_name_pages_that_exist():
    files = [
        f for folder in ("deploy", "docker") for f in (ROOT / folder).rglob("*") if f.is_file()
    ]
    links = [link for f in files for link in re.findall(r"docs/[\w-]+\.md[#\w-]*", f.read_text())]
    assert links
    assert [link for link in links if not leads_somewhere(link, PAGES[0])] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
