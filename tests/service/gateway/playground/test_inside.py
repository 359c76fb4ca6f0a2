"""The page /inside."""

import re

import pytest
from playwright.sync_api import expect

from tests.fixtures.app import serving
from tests.fixtures.firefox import TOY
from tests.fixtures.published import write_bart, write_nllb
from tests.fixtures.toy import write_toy_checkpoint
from tolka.gateway.app import create_app
from tolka.models.named import open_named
from tolka.models.offered import Offered
from tolka.pipeline.local import LocalBackend
from tolka.settings import Settings


@pytest.fixture
def inside(visit):
    def open_page(url, until="Das Tier", **options):
        page = visit(url, wait=False, **options)
        page.goto(f"{url}/inside")
        if until:
            expect(page.locator("#translation")).to_contain_text(until)
        return page

    return open_page


def choice(page, stage, name, group=0):
    return page.locator(f"#{stage} .picker").nth(group).get_by_role("radio", name=re.compile(name))


def inspect(page, text):
    page.fill("#source", text)
    page.press("#source", "Enter")


def test_it_opens_on_the_animal_and_shows_where_each_head_looks(inside, app_url):
    page = inside(app_url)
    finding = page.locator("#self-attention .finding")
    expect(finding).to_contain_text("“it” looks most at “animal” in only 4 of the 48 heads")
    expect(finding).to_contain_text("layer 5, head 2, with 89%")
    expect(finding).to_contain_text("Other heads look most at “:” (9), “</s>” (8), “because” (6)")
    expect(page.locator(".heads .choice")).to_have_count(48)
    expect(page.locator(".heads .found bdi")).to_have_text(["animal"] * 4)
    expect(page.locator("#one-head .chosen")).to_have_text(re.compile(r"animal8\.90\.39\.289%"))

    choice(page, "self-attention", "^street", group=1).check()
    expect(finding).to_contain_text("“street” in none of the 48 heads")
    page.get_by_role("radio", name="layer 1, head 1:").check()
    expect(page.locator("#one-head .chosen th")).to_contain_text("because")
    expect(page.locator("#feed-forward .finding")).to_contain_text("In layer 1,")

    choice(page, "self-attention", "^tired").hover()  # shows it for a moment
    expect(finding).to_contain_text("“tired” looks")
    page.locator("#self-attention h2").hover()
    expect(finding).to_contain_text("“it” looks most at “street”")
    choice(page, "self-attention", "^tired").click()
    page.locator("#self-attention h2").hover()
    expect(finding).to_contain_text("“tired” looks")
    page.keyboard.press("ArrowLeft")
    expect(finding).to_contain_text("“was” looks")
    choice(page, "feed-forward", "3", group=1).check()
    expect(page.locator("#feed-forward .finding")).to_contain_text(re.compile("layer 3.*“was”"))


def test_another_sentence_opens_on_a_link_that_a_head_has_and_on_a_word(inside, app_url):
    page = inside(app_url)
    inspect(page, "My sister lost her keys, so she called a locksmith.")
    expect(page.locator("#self-attention .finding")).to_contain_text("“locksmith” looks")
    expect(page.locator(".heads .found :checked")).to_have_count(1)
    inspect(page, "<b>Prices</b> rose 5% 😀. Nobody cared.")
    expect(page.locator("#embedding")).to_contain_text("<unk> stands for")
    expect(page.locator("#facts")).to_contain_text("the model wrote <unk>")
    assert "writes “▁”" not in page.inner_text("#mask .finding")


def test_asking_again_for_what_is_running_sends_nothing_more(inside, app_url):
    page, sent = inside(app_url), []
    page.on("request", lambda request: request.url.endswith("/inspect") and sent.append(request))
    page.evaluate("""() => {  // in one turn, so that the first is still running
        document.getElementById("beams").value = "1";
        for (const _ of [1, 2]) document.getElementById("run").click();
    }""")
    expect(page.locator("#search .finding")).to_contain_text("greedy")
    assert page.get_attribute("#tour", "aria-busy") == "false"
    assert len(sent) == 1


def test_the_triangle_and_the_second_word(inside, app_url):
    page = inside(app_url)
    steps = page.locator("#mask tbody tr").count()
    expect(page.locator("#mask .masked")).to_have_count(steps * (steps - 1) // 2)
    expect(page.locator("#cross-attention .masked")).to_have_count(0)
    expect(page.locator("#mask .finding")).to_contain_text("Step 2 writes “Tier”. It sees 2 of")
    why = page.locator("#softmax")
    expect(why).to_contain_text("After “Das”, “Tier” was the likeliest token: 92%")
    expect(why).to_contain_text("looked more at “animal”")
    page.locator("#cross-attention select").select_option(label="layer 4, head 1")
    expect(page.get_by_title("Tier → animal: 93%")).to_be_visible()
    page.locator("#mask tbody tr").first.click()
    expect(why).to_contain_text("At the start, “Das”")

    expect(page.locator(".tree .node.best")).to_have_count(steps)
    expect(page.locator(".hypotheses .chosen th")).to_have_text(page.inner_text("#translation"))
    choice(page, "softmax", r"^\.$").check()  # the end token was likelier, but scored worse
    expect(why).to_contain_text("was not the likeliest token")
    page.select_option("#beams", "1")
    expect(page.locator("#search .finding")).to_contain_text("greedy, so there is no tree")


def test_the_figure_leads_to_each_stage_with_its_shapes_differences_and_code(inside, app_url):
    page = inside(app_url)
    page.get_by_role("link", name="Masked Multi-").click()
    expect(page.locator("#mask h2")).to_be_in_viewport()
    expect(page.get_by_role("link", name="Masked Multi-")).to_have_attribute("aria-current", "true")
    expect(page.locator("#one-head .shapes")).to_contain_text("[17 tokens × 64]")
    for stage, difference in [
        ("embedding", "translate English to German:"),
        ("positions", "learned bias"),
        ("one-head", "not divided by √64"),
        ("feed-forward", "RMS"),
    ]:
        expect(page.locator(f"#{stage} .differs")).to_contain_text(difference)
    expect(page.locator(".stage:has(.sources pre)")).to_have_count(9)
    page.locator("#one-head summary").click()
    expect(page.locator("#one-head pre")).to_contain_text("masked_fill")


def test_on_a_phone_text_stays_text_and_a_refusal_is_told(inside, app_url):
    page = inside(app_url, width=390, has_touch=True, is_mobile=True, color_scheme="dark")
    choice(page, "self-attention", "^street").tap()
    expect(page.locator("#self-attention .finding")).to_contain_text("“street” looks")
    inspect(page, "house " * 70)
    expect(page.locator("#error")).to_contain_text("at most 64")
    expect(page.locator("#tour")).to_be_hidden()
    inspect(page, "<img src=x> The house is small, and the garden behind it is very quiet.")
    expect(page.locator("#translation")).to_contain_text("Haus")
    expect(page.locator("#problem")).to_be_hidden()
    expect(page.locator("main img")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_it_asks_for_a_key_and_keeps_to_the_services_beams(inside, start_app):
    page = inside(start_app(api_keys=["secret"], max_beams=2), until=None)
    page.fill("#key", "secret")
    page.press("#key", "Enter")
    expect(page.locator("#search .finding")).to_contain_text("greedy")
    expect(page.locator("#problem")).to_be_hidden()


def test_a_chat_model_has_nothing_to_show(inside, start_chat_app):
    page = inside(start_chat_app(), until=None)
    expect(page.locator("#error")).to_contain_text("is a chat model")


def test_each_model_is_described_by_its_own_spec(inside, tmp_path, request):
    paper = str(write_toy_checkpoint(tmp_path / "paper"))
    (tmp_path / "bart").mkdir()
    bart, nllb = str(write_bart(tmp_path / "bart")), str(write_nllb(tmp_path / "nllb"))
    models = [paper, str(TOY), f"{bart}=en:de", f"{nllb}=en:de"]
    settings = Settings(model=models, data_dir=tmp_path, precision="float32", self_test=False)
    checkpoints = open_named(settings)
    backend = LocalBackend(checkpoints, settings.engine_options())
    request.addfinalizer(backend.close)
    with serving(create_app(settings, Offered(checkpoints), backend)) as url:
        page = inside(url, until=None)
        expect(page.locator("#one-head thead")).to_contain_text("÷ √16")
        expect(page.locator("#positions")).to_contain_text("Added to the embedding")
        expect(page.locator(".stage:not(#search) .differs")).to_have_count(0)

        page.fill("#source", "The dogs feed the dog.")
        page.select_option("#model", str(TOY))
        expect(page.locator("#translation")).to_have_text("Die Hunde füttern den Hund.")
        expect(page.locator("#mask .differs")).to_contain_text("no self-attention")
        expect(page.locator("#mask .matrix")).to_have_count(0)
        page.select_option("#model", bart)
        expect(page.locator("#positions .differs")).to_contain_text("learned table")
        page.select_option("#model", nllb)
        expect(page.locator("#softmax .differs")).to_contain_text("first token is not chosen")
        choice(page, "softmax", "deu_Latn").first.check()
        expect(page.locator("#softmax")).to_contain_text("was given to the decoder")
