import pytest

from tolka.models import opus
from tolka.models.references import grade, ordinary_sentences, sentences_by_language
from tolka_model.checkpoints.tags import standard_tag

# Its registry is not ours to read, so these are the languages that Mozilla had published.
FIREFOX = (
    "ar az be bg bn bs ca cs da de el es et eu fa fi fr gl gu he hi hr hu id is it ja kn ko lt lv "
    "ml mr ms mt nb nl nn pl pt ro ru sk sl sq sr sv ta te th tr uk ur vi zh zh-Hant"
)
ENGLISH = ordinary_sentences("en")
# Correct, but in other words than the references. They are model-written too.
REWORDED = {
    "fi": [
        "Valiokunta siirsi ratkaisunsa siihen asti, että numerot on käyty läpi.",
        "Jatka työskentelyä dokumentin parissa kirjautumalla taas sisään.",
        "Kovat sateet ovat jättäneet monta tietä veden alle pohjoisessa.",
        "Hän ei koskaan ajatellut olevansa opettaja.",
        "Toimitamme tilauksenne saatuamme suorituksen.",
        "Hintojen nousu jäi viime kuussa taloustieteilijöiden ennustetta hitaammaksi.",
        "Pidä lääkkeet viileässä ja kaukana lapsista.",
        "Koetin eilen tavoittaa sinua puhelimella, mutten saanut vastausta.",
        "Tallennus epäonnistui, sillä levytila on lopussa.",
        "Poliisi kaipaa turman silminnäkijöitä.",
    ],
    "ja": [
        "数値のチェックが済むまで、委員会は判断を先送りしました。",
        "ドキュメントを引き続き編集するには再ログインが必要です。",
        "豪雨により、北部では複数の道が水につかりました。",
        "先生だという自覚は彼女にはまるでありませんでした。",
        "ご入金の確認後、すぐに商品を出荷いたします。",
        "先月、価格はエコノミストの見込みほど速く上がりませんでした。",
        "お薬は冷所に置き、お子様から遠ざけること。",
        "きのう電話をかけてみたけど、だれも取らなかったよ。",
        "空き容量がないので、ファイルの保存に失敗しました。",
        "警察が事故の目撃情報を求めています。",
        "濃くなるまで、とろ火でたれを混ぜてください。",
        "職を求めて農村を出ていく若い人がたくさんいます。",
    ],
    "th": [
        "กรรมการชะลอการลงมติไว้ก่อนจนกระทั่งเช็กตัวเลขเสร็จ",
        "กรุณาเข้าสู่ระบบใหม่ หากต้องการแก้ไขเอกสารฉบับนี้ต่อไป",
        "ถนนหลายเส้นในภาคเหนือจมน้ำเพราะฝนที่ตกลงมาอย่างหนัก",
        "หล่อนไม่เคยมองตนเองในฐานะอาจารย์เลย",
        "เราจะส่งสินค้าให้ท่านเมื่อได้รับเงินแล้ว",
        "เดือนก่อนราคาขยับขึ้นน้อยกว่าการคาดการณ์ของนักเศรษฐศาสตร์",
        "ควรวางยาในบริเวณที่เย็น พ้นมือเด็ก",
        "ผมลองโทรไปเมื่อวานนี้ แต่ไม่มีคนรับ",
        "เซฟไฟล์ไม่สำเร็จเพราะพื้นที่ดิสก์หมด",
        "เจ้าหน้าที่ตำรวจต้องการพบผู้เห็นเหตุการณ์",
    ],
}


def failure(texts, target, source="en"):
    """The texts are repeated, to give as many as the source has sentences."""
    return grade([*texts, *texts][: len(ordinary_sentences(source))], (source, target)).failure


def test_every_language_of_the_catalogues_has_references():
    languages = {tag for entry in opus.ENTRIES for pair in entry.pairs for tag in pair}
    assert not {tag for tag in (*languages, *FIREFOX.split()) if len(ordinary_sentences(tag)) < 10}
    assert all(standard_tag(tag) == tag for tag in sentences_by_language())


def test_a_region_shares_its_references_but_another_script_does_not():
    assert ordinary_sentences("pt-BR") == ordinary_sentences("pt")
    assert ordinary_sentences("zh-Hant-TW") != ordinary_sentences("zh")
    assert not ordinary_sentences("hi-Latn")


@pytest.mark.parametrize("language", sentences_by_language())
def test_references_pass_but_not_as_answers_to_other_sentences(language):
    texts = ordinary_sentences(language)
    assert failure(texts, language) is None
    assert "scored 0 of 100" in failure([*texts[1:], texts[0]], language)


@pytest.mark.parametrize("language", REWORDED)
def test_a_correct_translation_in_other_words_passes(language):
    assert failure(REWORDED[language], language) is None


@pytest.mark.parametrize(("written", "asked"), [("bs", "hr"), ("sr-Latn", "sr")])
def test_what_a_sound_model_could_write_is_no_wrong_language(written, asked):
    assert failure(ordinary_sentences(written), asked) is None


@pytest.mark.parametrize(
    ("written", "asked"), [("es", "pt"), ("cs", "pl"), ("ru", "uk"), ("zh", "zh-Hant")]
)
def test_a_related_language_fails(written, asked):
    assert "wrong language" in failure(ordinary_sentences(written), asked)


@pytest.mark.parametrize("target", ["de", "ja", "haw"])  # the last has no references
def test_copying_fails(target):
    assert "copied its source" in failure(ENGLISH, target)


@pytest.mark.parametrize("target", ["de", "haw"])
def test_loops_fail_unless_they_are_few(target):
    german = [*ordinary_sentences("de"), *ordinary_sentences("de")[:4]]
    looping = [text + " und so weiter" * 3 for text in german]
    assert "repeated itself in 16 of 16" in failure(looping, target)
    assert failure(looping[:2] + german[2:], target) is None


@pytest.mark.parametrize("target", ["de", "haw"])
def test_writing_nothing_fails(target):
    assert failure([""] * 16, target)


def test_a_source_without_sentences_is_not_judged():
    assert failure([], "en", source="haw") is None
