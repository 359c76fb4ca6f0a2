import json
import plistlib

from tests.service.formats.string_files.readers import read_apple_strings
from tests.service.formats.translators import file, identity, saying


def test_only_the_values_of_a_strings_file_change():
    source = '/* "a" = "b"; */\n"a;" /* c */ = %s; // d\ne = %s;\n"f"%s;\n'
    source += '/* DO NOT TRANSLATE */\n"g" = "h";'
    result = file(source % (r'"caf\U00e9 \"x\"\n"', "word", ""), "a.strings")
    assert result == source % (r'"CAFÉ \"X\"\n"', '"WORD"', ' = "F"')


def test_another_reader_gets_what_the_model_wrote():
    text = 'Ein "Wort"\nund mehr; /* ja */'
    assert read_apple_strings(file('"a" = "b";', "a.strings", saying(text))) == {"a": text}


def test_a_stringsdict_gets_the_forms_of_the_target():
    def plist(**forms):
        rule = {"NSStringFormatSpecTypeKey": "NSStringPluralRuleType"}
        rule |= {"NSStringFormatValueTypeKey": "ld"} | forms
        entry = {"NSStringLocalizedFormatKey": "%#@n@", "n": rule}
        return plistlib.dumps({"a": entry}, sort_keys=False)

    source, many = plist(zero="No files", one="One file", other="%ld files"), "%ld files"
    russian = plist(zero="No files", one="%ld file", few=many, many=many, other=many)
    assert file(source, "a.stringsdict", identity, "ru") == russian
    assert file(source, "a.stringsdict", identity, "zh") == plist(zero="No files", other=many)


def unit(value, state="translated"):
    return {"stringUnit": {"state": state, "value": value}}


def new(value):
    return unit(value, "needs_review")


def plural(**forms):
    return {"variations": {"plural": forms}}


def catalogue(**strings):
    """As Xcode writes it."""
    whole = {"sourceLanguage": "en", "strings": strings, "version": "1.0"}
    return json.dumps(whole, indent=2, separators=(",", " : "), sort_keys=True, ensure_ascii=False)


def entry(**localizations):
    return {"localizations": localizations}


def test_a_catalogue_gains_what_it_lacks_in_the_layout_of_xcode():
    stay = {"c": {"shouldTranslate": False}, "d": entry(de=unit("done"))}
    source = catalogue(a={}, b=entry(en=unit("é")), e=entry(de=unit("e", "new")), **stay)
    expected = {"a": entry(de=new("A")), "b": entry(de=new("É"), en=unit("é"))}
    assert file(source, "a.xcstrings") == catalogue(**expected, e=entry(de=new("E")), **stay)


def test_a_catalogue_gets_the_plural_forms_that_it_lacks():
    def substituted(text, forms):
        return text | {"substitutions": {"n": {"argNum": 1} | forms}}

    english = plural(one=unit("a"), other=unit("b"))
    inner = substituted(unit("c"), english)
    source = catalogue(a=entry(en=english, ro=plural(one=unit("kept"))), b=entry(en=inner))
    assert file(source, "a.xcstrings", target_lang="ro") == catalogue(
        a=entry(en=english, ro=plural(one=unit("kept"), few=new("B"), other=new("B"))),
        b=entry(
            en=inner, ro=substituted(new("C"), plural(one=new("A"), few=new("B"), other=new("B")))
        ),
    )
