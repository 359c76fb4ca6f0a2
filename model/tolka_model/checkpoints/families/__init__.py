"""A small mapping onto the one Transformer for each family of checkpoints."""

from tolka_model.checkpoints.families.bart import Bart
from tolka_model.checkpoints.families.family import Family
from tolka_model.checkpoints.families.firefox import MODEL_FILE, Firefox
from tolka_model.checkpoints.families.marian import Marian
from tolka_model.checkpoints.families.multilingual import M2M100, MBart50, Nllb
from tolka_model.checkpoints.families.native import Native
from tolka_model.checkpoints.families.t5 import T5
from tolka_model.checkpoints.files import Files
from tolka_model.errors import ModelError

SETTINGS_FILES = (Native.settings_file, Family.settings_file)
BY_MODEL_TYPE: dict[str, type[Family]] = {
    "marian": Marian,
    "m2m_100": M2M100,
    "mbart": MBart50,
    "bart": Bart,
    "t5": T5,
    "mt5": T5,
}


def find_family(files: Files) -> Family:
    if files.matching(f"{MODEL_FILE}*") and not any(map(files.find, SETTINGS_FILES)):
        return Firefox(files)
    if files.require(*SETTINGS_FILES).name == Native.settings_file:
        return Native(files)
    model_type = str(files.json("config.json").get("model_type"))
    if model_type not in BY_MODEL_TYPE:
        raise ModelError(
            f"{files.name} has the unknown architecture {model_type}. "
            f"Known: {', '.join(BY_MODEL_TYPE)}."
        )
    if model_type == "m2m_100" and not files.find("vocab.json"):
        return Nllb(files)  # the same network, with another kind of tokeniser
    return BY_MODEL_TYPE[model_type](files)
