import pytest

from tolka.errors import TolkaError
from tolka.languages.router import Router


def named(name, *pairs):
    return name, [tuple(pair.split(":")) for pair in pairs]


T5 = Router([named("t5", "en:de", "en:fr", "en:ro")])
MANY = Router(
    [
        named("zh-en", "zh:en"),
        named("en-zh", "en:zh"),
        named("de-en", "de:en"),
        named("en-x", "en:de", "en:pt", "en:pt-BR", "en:he", "en:nb", "en:acm-Arab"),
        named("de-x", "de:pt", "de:en"),
    ]
)


def models(route):
    return [leg.model for leg in route.legs]


@pytest.mark.parametrize(
    ("source", "target", "expected", "answered_in"),
    [
        ("zho_Hans", "EN-US", ["zh-en"], "en"),
        ("zh-CN", "de", ["zh-en", "en-x"], "de"),
        ("zh-TW", "de-AT", ["zh-en", "en-x"], "de"),
        ("de", "en", ["de-en"], "en"),  # the first that has it
        ("de", "pt", ["de-x"], "pt"),  # direct, in place of a pivot
        ("de", "pt-PT", ["de-x"], "pt"),
        ("de", "pt-BR", ["de-en", "en-x"], "pt-BR"),  # only the pivot writes this variant
        ("en", "pt_br", ["en-x"], "pt-BR"),
        ("en", "pt-PT", ["en-x"], "pt"),
        ("en", "iw", ["en-x"], "he"),
        ("en", "no", ["en-x"], "nb"),
        ("en", "acm", ["en-x"], "acm-Arab"),
        ("en-GB", "en-US", [], "en"),
    ],
)
def test_routes(source, target, expected, answered_in):
    route = MANY.route("", source, target)
    assert (models(route), route.target_lang, route.warnings) == (expected, answered_in, ())


def test_languages_lists_exactly_what_works():
    listed = {(row.code, target) for row in MANY.languages() for target in row.targets}
    codes = [row.code for row in MANY.languages()]
    working = set()
    for pair in ((source, target) for source in codes for target in codes):
        try:
            working |= {pair} if MANY.route("", *pair).legs else set()
        except TolkaError as error:
            assert error.status == 400
    assert listed == working
    assert ("zh", "he") in listed
    assert {row.code: row.name for row in MANY.languages()}["zh"] == "Chinese"


@pytest.mark.parametrize("source", ["en", "zh", "auto"])
@pytest.mark.parametrize("target", ["zh-TW", "zh-Hant", "zho_Hant", "zh-HK"])
def test_traditional_is_never_answered_in_simplified(source, target):
    with pytest.raises(TolkaError, match="zh-Hant"):
        MANY.route("这是一个测试", source, target)


def test_one_script_of_chinese_is_not_taken_for_the_other():
    router = Router([named("zh-en", "zh:en"), named("en-zh", "en:zh", "en:zh-Hant")])
    simplified, traditional = "这是一个简单的测试。", "這是一個簡單的測試。"
    assert router.route(simplified, "auto", "zh-TW").legs[-1].target_lang == "zh-Hant"
    assert router.route(traditional, "auto", "zh").legs[-1].target_lang == "zh"
    assert router.route(traditional, "auto", "en").source_lang == "zh-Hant"
    assert not router.route(traditional, "auto", "zh-TW").legs
    assert not router.route(simplified, "auto", "zh").legs


@pytest.mark.parametrize(
    ("source", "target"),
    [("de", "en"), ("auto", "ja"), ("en", "Klingon"), ("", "de"), ("ja", "ja")],
)
def test_an_unserved_pair_says_what_is_served(source, target):
    with pytest.raises(TolkaError, match="Served: en to de, fr, ro") as raised:
        T5.check(source, target)
    assert (raised.value.status, raised.value.code) == (400, "unsupported_language")


def test_a_named_model():
    assert models(MANY.route("", "de", "en", "de-x")) == ["de-x"]
    with pytest.raises(TolkaError, match="zh-en serves zh to en"):
        MANY.check("zh", "de", "zh-en")
    with pytest.raises(TolkaError, match=r"Unknown model 'other'\. Served: zh-en, en-zh"):
        MANY.check("auto", "en", "other")


@pytest.mark.parametrize("target", ["de", "fr"])
@pytest.mark.parametrize(
    "text",
    [
        *["Sign out", "OK", "Cancel", "Menu", "Information", "Date", "Options", "No data", "Save"],
        *["SAVE CHANGES", "Invalid data format", "Error 404", "Angela Merkel", "", "42", "😀"],
        "The café serves crème brûlée.",
        "Łukasz met Björk in Reykjavík.",
        "Welcome to 北京, the capital of China.",
        "He said привет and left the room.",
        "See https://example.de/über/die/straße/und/das/haus",
        "Hello {benutzer_name}, <span class='überschrift'>welcome</span>",
        "broken \ud800 text",
    ],
)
def test_short_and_odd_text_leans_to_the_served_source(text, target):
    route = T5.route(text, "auto", target)
    assert (route.source_lang, models(route), route.warnings) == ("en", ["t5"], ())


def test_text_in_the_target_language_is_unchanged():
    route = T5.route("Das Haus ist klein.", "AUTO", "de")
    assert (route.source_lang, route.legs, route.warnings) == ("de", (), ())


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("es", "¿Dónde está la estación de tren?"),
        ("fr", "La maison est petite et le jardin est calme."),
        ("fr", "Il fait très beau."),
        ("ru", "Привет"),
        ("zh", "你好"),
        ("ja", "こんにちは"),
        ("ar", "أين محطة القطار؟"),
        ("sw", "Habari za asubuhi, rafiki yangu mpendwa"),
    ],
)
def test_text_clearly_in_an_unserved_language_is_unchanged_with_a_warning(language, text):
    route = T5.route(text, "auto", "de")
    assert (route.source_lang, route.legs) == (language, ())
    assert [warning.code for warning in route.warnings] == ["unsupported_language"]
    assert T5.detect(text)[0].language == language


def test_each_text_is_detected_by_itself():
    texts = ["房子很小。", "Das Haus ist klein.", "The house is small.", "OK"]
    assert [MANY.route(text, "auto", "he").source_lang for text in texts] == [
        "zh",
        "de",
        "en",
        "en",
    ]


def test_the_only_source_is_assumed_if_it_cannot_be_detected():
    assert Router([named("fj-en", "fj:en")]).route("Ni sa bula vinaka", "auto", "en").legs


def test_confidence_is_a_percentage_best_first():
    confidences = [found.confidence for found in MANY.detect("Hotel")]
    assert confidences == sorted(confidences, reverse=True)
    assert len(confidences) > 1
    assert sum(confidences) <= 100.3
    assert MANY.detect("The house is small, and the garden is quiet. " * 9999)[0].confidence > 99
    assert MANY.detect("12345")[0].confidence == 0
