import pytest

from tolka_model.checkpoints.tags import standard_tag, without_region

SPELLINGS = {
    "zh": ["zh", "ZH", "zh-CN", "zh_Hans", "zho_Hans", "cmn_Hans", "zh-SG", "zh-Hans-TW", "chi"],
    "zh-Hant": ["zh-TW", "zh_hk", "zh-MO", "ZH-HANT", "zho_Hant", "zt", "zh-CHT", "zh-Hant-CN"],
    "en": ["EN-US", "en_GB", "eng_Latn", " en "],
    "pt": ["pt-BR", "PT-PT", "por_Latn", "pob"],
    "he": ["iw", "heb_Hebr"],
    "nb": ["no", "NO", "nb-NO", "no_NO", "nob_Latn", "nor"],
    "ko": ["kor_Hang", "ko-KR"],
    "es": ["es-419"],
    "sr-Latn": ["sr_latn", "sr-Latn-RS"],
}


@pytest.mark.parametrize("tag", SPELLINGS)
def test_codes_as_people_and_models_write_them(tag):
    assert {without_region(standard_tag(code)) for code in SPELLINGS[tag]} == {tag}


@pytest.mark.parametrize(
    "code", ["", "auto", "und", "xx", "German", "d", "de-", "x-de", "中文", "de\0", "de-" * 999]
)
def test_what_is_no_language(code):
    assert standard_tag(code) is None
