"""Scripts other than Latin, through a tokeniser that normalises as the published ones do."""

import random

import pytest

from tests.fixtures import published
from tests.fixtures.backends import hypothesis, pipeline_of
from tolka.adapters.encoder_decoder.alphabet import Alphabet
from tolka.pipeline.options import Options
from tolka.text.draft import Draft
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.messages import Result

pytestmark = pytest.mark.filterwarnings("ignore:Recommended. pip install sacremoses")

READABLE = ["น้ำทำงาน", "ນ້ຳ ໜ້າ", "արև և անձրև", "ĳs", "ﻣﺮﺣﺒﺎ", "ＰＣは３０％", "col·ŀegi"]
ALTERED = ["½", "m²", "①", "™", "ℝ", "㎏"]
# The language, the source, and the right translation. Its ASCII signs must stay so.
WRITTEN = [
    ("zh", "Hello there, how are you?", "你好，你好吗？"),
    ("zh-Hant", "Note this: it is small; go now!", "注意：它很小；走吧！"),
    ("zh", "Well now, who is it?", "那么……是谁？！"),
    ("zh", "It is in Avon (England), he said.", "他说，在埃文（England）。"),
    ("zh", "Up 1,200.5% at 10:30, he said.", "10:30增长1,200.5%，他说。"),
    ("zh", "Do you use Windows?", "你用Windows？"),
    ("zh", "Read the book aloud.", "读Hello, World (Again)和J. K. 罗琳的书。"),
    ("zh", "They all call it so.", "若 a != b 则用 f(x) 和 .NET，在U.S."),
    ("zh", "It is a name", "Hello, World!"),
    ("ja", "Yes, is it so?", "はい、そうですか？"),
    ("th", "The water is at work", "น้ำทำงาน"),
    ("lo", "The water is here", "ນ້ຳມາ"),
]
ARABIC = "نعم, كيف حالك?"


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    text = [*READABLE, *ALTERED, *map(" ".join, WRITTEN), ARABIC, "X1 X2 请打开"]
    tags = ["cmn_Hans", "cmn_Hant", "jpn", "ara", "tha", "lao"]
    folder = tmp_path_factory.mktemp("marian")
    return open_checkpoint(str(published.write_marian(folder, "eng", "mul", tags, text=text)))


@pytest.fixture
def translate(checkpoint):
    """The model answers each sentence with the tokens of `answer`. Gives the stream's deltas."""

    async def run(text, answer, to="zh", **options):
        tokens = tuple(piece.token for piece in checkpoint.tokenizer.encode_target(answer))

        class Backend:
            async def generate(self, request, *, on_tokens=None, cache=True):
                for token in tokens if on_tokens else ():
                    on_tokens((token,))
                return Result((hypothesis(request, tokens),), None)

        deltas = []
        reply = await pipeline_of([checkpoint], Backend()).translate(
            [text], Options(to, "en", **options), lambda _, delta: deltas.append(delta)
        )
        assert "".join(deltas) == reply.translations[0].text
        return deltas

    return run


@pytest.mark.parametrize("text", READABLE)
def test_an_equivalent_spelling_is_read(checkpoint, text):
    assert not Alphabet(checkpoint.tokenizer).mark_unreadable(Draft(text))[0].marks


@pytest.mark.parametrize("word", ALTERED)
def test_a_spelling_that_means_something_else_is_protected(checkpoint, word):
    marked = Alphabet(checkpoint.tokenizer).mark_unreadable(Draft(f"the {word} dog"))[0]
    assert [marked.text[mark.start : mark.end] for mark in marked.marks] == [word]


@pytest.mark.parametrize(("language", "source", "written"), WRITTEN)
async def test_a_script_is_written_with_its_own_signs(translate, language, source, written):
    assert "".join(await translate(source, written, language)) == written


async def test_only_wide_signs_lose_their_spaces(translate):
    assert "".join(await translate("Yes, how are you?", ARABIC, "ar")) == "نعم، كيف حالك؟"
    deltas = await translate("Hello, it is small. Hello, it is old.", "你好 , 它很小.")
    assert "".join(deltas) == "你好，它很小。你好，它很小。"


async def test_protected_spans_and_raw_output_keep_ascii(translate):
    deltas = await translate("Please open `好,(好)?`, then go.", "请打开X1，走吧。")
    assert "".join(deltas) == "请打开`好,(好)?`，走吧。"
    assert "".join(await translate("Hello, go.", "你好，走吧！", raw=True)) == "你好,走吧!"


async def test_the_deltas_add_up_whatever_the_model_writes(translate):
    rng = random.Random(0)
    units = [*'你好他说它很小,;:?!.()"  =1', "World", "U.S.", "......", "น้ำ", "ทำ", "ง"]
    for _ in range(400):
        answer = "".join(rng.choices(units, k=12))
        assert await translate("The house is small.", answer, rng.choice(["zh", "zh", "th"]))
