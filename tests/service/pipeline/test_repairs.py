"""Each fault of a model, scripted, and what the pipeline makes of it."""

from tests.service.pipeline.fakes import UNKNOWN


def codes(translation):
    return [warning.code for warning in translation.warnings]


async def test_a_lost_label_is_found_by_a_wider_search(translate, scripted):
    backend = scripted(lambda text, request: "Hallo X1!" if request.beams > 1 else "Hallo!")
    result = await translate("Hello {name}!", backend)
    assert (result.text, codes(result)) == ("Hallo {name}!", [])


async def test_a_label_that_is_always_lost_stays_in_place_with_a_warning(translate, scripted):
    backend = scripted(lambda text, _: "Danke" if "Thank" in text else "sehr")
    result = await translate("Thank you {name} very much", backend)
    assert (result.text, codes(result)) == ("Danke {name} sehr", ["protected_span_moved"])


async def test_a_dropped_clause_is_translated_on_its_own(translate, scripted):
    answers = {"and take 250 eggs.": "und nimm 250 Eier."}
    backend = scripted(lambda text, _: answers.get(text, "Geh in die Küche."))
    result = await translate("Go to the kitchen, and take 250 eggs.", backend)
    assert (result.text, codes(result)) == ("Geh in die Küche, und nimm 250 Eier.", [])


async def test_a_number_that_cannot_be_saved_gets_a_warning(translate, scripted):
    result = await translate("Take 250 eggs.", scripted(lambda *_: "Nimm 520 Eier."))
    assert codes(result) == ["number_changed"]
    assert "Take 250 eggs." in result.warnings[0].message


async def test_a_hole_that_cannot_be_filled_makes_way_for_another_word(translate, scripted):
    def rewrite(text, request):
        return f"Wir sehen {'Vögel' if request.banned else UNKNOWN + 'xxe'} am See."

    backend = scripted(rewrite)
    result = await translate("We see birds by the lake.", backend)
    assert result.text.startswith("Wir sehen Vögel")
    assert backend.tokenizer.unknown_token in backend.requests[1].banned
    assert backend.requests[1].forced == backend.encode("Wir sehen")
    assert not backend.requests[2].banned


async def test_a_word_with_a_hole_is_never_shipped(translate, scripted):
    result = await translate("We see birds.", scripted(lambda *_: f"Wir sehen {UNKNOWN}xxe dort."))
    assert (result.text, codes(result)) == ("Wir sehen dort.", ["unwritable_word"])


async def test_a_runaway_loop_is_decoded_again(translate, scripted):
    def rewrite(text, request):
        return "Es ist sehr gut." if request.no_repeat_ngram else "Es ist" + " sehr" * 99

    result = await translate("It is very good.", scripted(rewrite))
    assert (result.text, codes(result)) == ("Es ist sehr gut.", [])


async def test_a_loop_that_ends_by_itself_is_cut_out(translate, scripted):
    result = await translate("It is very good.", scripted(lambda *_: "Es ist so so so so gut."))
    assert (result.text, codes(result)) == ("Es ist so gut.", ["repetition"])


async def test_the_output_limit_follows_the_source_and_is_doubled_once(translate, scripted):
    backend = scripted(lambda *_: " ".join(map(str, range(100, 400))))
    result = await translate("It is very good.", backend)
    assert [request.max_tokens for request in backend.requests] == [26, 52]
    assert "truncated" in codes(result)
    assert codes(await translate("It is very good.", backend, raw=True)) == ["truncated"]


async def test_an_empty_answer_keeps_the_source(translate, scripted):
    result = await translate("It is very good.", scripted(lambda *_: ""))
    assert (result.text, codes(result)) == ("It is very good.", ["untranslated"])


async def test_a_much_shorter_answer_gets_a_warning(translate, scripted):
    text = "The committee will meet again next week to discuss the budget for the new library."
    assert codes(await translate(text, scripted(lambda *_: "Ja."))) == ["implausible_length"]


async def test_what_the_model_cannot_read_is_kept_with_a_warning(translate, scripted):
    backend = scripted(lambda text, _: text.replace("is", "ist"))
    assert codes(await translate("这不是英语。", backend)) == ["untranslated"]
    assert codes(await translate("Zoë is naïve.", backend)) == ["unreadable_word"]


async def test_a_malformed_or_bottomless_choice_is_kept_with_a_warning(translate, scripted):
    backend = scripted(lambda text, _: text.replace("file", "Datei"))
    result = await translate("{n, plural, one {a file\nThe file", backend)
    assert (result.text, codes(result)) == ("{n, plural, one {a file\nThe Datei", ["untranslated"])
    deep = "{n, select, a {" * 2000 + "file" + "}}" * 2000
    result = await translate(deep, backend)
    assert (result.text, codes(result)) == (deep, ["untranslated"])


async def test_the_items_of_a_label_are_translated_apart_if_one_is_lost(translate, scripted):
    answers = {"Sign up": "Registrieren.", "Help": "Hilfe"}
    backend = scripted(lambda text, _: answers.get(text, "Anmelden"))
    result = await translate("Sign in / Sign up → Help", backend)
    assert (result.text, codes(result)) == ("Anmelden / Registrieren → Hilfe", [])


async def test_the_items_of_a_copied_label_are_translated_apart(translate, scripted):
    backend = scripted(lambda text, _: {"Terms": "Regeln", "Help": "Hilfe"}.get(text, text))
    assert (await translate("Terms · Help", backend)).text == "Regeln · Hilfe"


async def test_a_sentence_that_loses_one_side_of_a_separator_gets_a_warning(translate, scripted):
    backend = scripted(lambda *_: "Bitte jetzt anmelden.")
    result = await translate("Please sign in / sign up now.", backend)
    assert (result.text, codes(result)) == ("Bitte jetzt anmelden.", ["implausible_length"])
