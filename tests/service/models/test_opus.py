import pytest

from tests.fixtures import published
from tolka.models.catalogue import entries
from tolka.settings.models import ModelSettings
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.checkpoints.tags import standard_tag

ENTRIES = entries(["opus"], ModelSettings())
FIVE = "deu+eng+fra+por+spa"

# Models with several targets: the target that their files state, some of their tokens as the
# Tatoeba Challenge lists them, and the token for each of our tags.
SEVERAL_TARGETS = {
    "deu_eng_fra_por_spa-iir": (
        "iir",
        "hin_Latn fas",
        "bn=ben fa=pes fa-AF=prs gu=guj hi=hin mr=mar ur=urd",
    ),
    "deu_eng_fra_por_spa-sla": (
        "sla",
        "bos_Cyrl cnr hbs hbs_Cyrl hbs_Latn",
        "be=bel bg=bul cs=ces hr=hrv pl=pol ru=rus sk=slk sl=slv sr=srp_Cyrl uk=ukr",
    ),
    "ira-deu_eng_fra_por_spa": (FIVE, "deu fra por spa", "en=eng"),
    "en-sh": (
        "sh",
        "bos_Cyrl cnr cnr_Latn hbs hbs_Cyrl",
        "bs=bos_Latn hr=hrv sr=srp_Cyrl sr-Latn=srp_Latn",
    ),
    "en-gmq": ("gmq", "fao", "da=dan is=isl nb=nob nn=nno sv=swe"),
    "en-pt": ("pt", "", "pt=por pt-BR=pob"),
    "en-roa": ("roa", "fra spa", "gl=glg"),
    "en-zlw": ("zlw", "ces", "pl=pol"),
    "en-zh": ("zho", "cmn yue_Hant", "zh=cmn_Hans zh-Hant=cmn_Hant"),
}


def test_names_are_unique_and_languages_are_standard_tags():
    assert len({entry.name for entry in ENTRIES}) == len(ENTRIES)
    codes = {code for entry in ENTRIES for pair in entry.pairs for code in pair}
    assert [code for code in codes if standard_tag(code) != code] == []


def test_t5_small_is_the_last_resort():
    for target in ("de", "fr", "ro"):
        names = [entry.name for entry in ENTRIES if ("en", target) in entry.pairs]
        assert names == [f"Helsinki-NLP/opus-mt-en-{target}", "google-t5/t5-small"]


def test_every_model_with_several_targets_is_checked_below():
    several = [e.name for e in ENTRIES[:-1] if len({target for _, target in e.pairs}) > 1]
    assert [name for name in several if not name.endswith(tuple(SEVERAL_TARGETS))] == []


@pytest.mark.parametrize("ending", SEVERAL_TARGETS)
def test_each_target_gets_its_own_token(tmp_path, ending):
    [entry] = [entry for entry in ENTRIES if entry.name.endswith(ending)]
    stated, others, wanted = SEVERAL_TARGETS[ending]
    tokens = dict(item.split("=") for item in wanted.split())
    source = "ira" if ending.startswith("ira") else FIVE if ending.startswith("deu") else "eng"
    published.write_marian(tmp_path, source, stated, [*others.split(), *tokens.values()])
    checkpoint = open_checkpoint(str(tmp_path), entry.pairs)
    ids = checkpoint.tokenizer.vocabulary()
    for pair in entry.pairs:
        assert checkpoint.prompts[pair].prefix == (ids[f">>{tokens[pair[1]]}<<"],)


def test_a_model_with_one_target_needs_no_token_whatever_group_it_reads(tmp_path):
    published.write_marian(tmp_path, "zls", "en")
    [entry] = [entry for entry in ENTRIES if entry.name.endswith("zls-en")]
    prompts = open_checkpoint(str(tmp_path), entry.pairs).prompts
    assert {pair: prompt.prefix for pair, prompt in prompts.items()} == dict.fromkeys(
        entry.pairs, ()
    )
