"""One vocabulary of subwords for both languages (section 5.1 of the paper).

A common word becomes one token and a rare one several, so a few thousand tokens spell any word.
Sharing them lets the model copy a name or a number. The paper builds its subwords by byte-pair
encoding; SentencePiece's unigram model, used here, does the same job.
"""

import io
import json
from collections.abc import Sequence

import sentencepiece
import tokenizers

_CONTROL = ("<unk>", "<s>", "</s>")  # SentencePiece's first three
_FEWEST_OCCURRENCES = 10  # for each token on average; a smaller corpus gets a smaller vocabulary


def learn_vocabulary(texts: Sequence[str], largest: int) -> tuple[tokenizers.Tokenizer, int]:
    """The tokeniser, and how many tokens it has. Each character of the texts is one of them."""
    texts = [" ".join(text.split()) for text in texts]
    characters = len({character for text in texts for character in text})
    tokens = sum(len(text.encode()) for text in texts) // 4
    size = max(min(largest, tokens // _FEWEST_OCCURRENCES), characters + 100)
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",  # so that the model can write `，` and `…`
        split_digits=True,
        num_threads=1,  # more give another result each time
        minloglevel=2,
    )
    learned = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [(learned.id_to_piece(i), learned.get_score(i)) for i in range(len(learned))]

    # As a tokenizer.json, because the classes of `tokenizers` differ between its versions.
    spaces = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    parts = {
        "version": "1.0",
        "model": {"type": "Unigram", "vocab": pieces, "unk_id": 0},
        "normalizer": {"type": "Replace", "pattern": {"Regex": r"\s+"}, "content": " "},
        "pre_tokenizer": spaces,
        "decoder": spaces,
    }
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(parts))
    tokenizer.add_special_tokens(list(_CONTROL))
    return tokenizer, len(pieces)
