"""From rows of the beam table to a sentence's answer. Here the work is one sentence at a time."""

from math import inf

from tolka_model.engine.decoding.sentence import Sentence
from tolka_model.engine.decoding.table import BeamTable
from tolka_model.engine.messages import Hypothesis, Tokens


def end_hypothesis(
    table: BeamTable, row: int, token: int, log_probability: float, score: float
) -> None:
    """The beam in this row ends with this token."""
    sentence, length = table.sentences[row], int(table.position[row]) + 1
    request, ended, first = sentence.job.request, sentence.ended, sentence.rows[0]
    tokens = table.tokens[row, 1:length].tolist()
    if truncated := int(token) != table.checkpoint.end_token:
        tokens.append(int(token))
    scores = table.log_probabilities.take(table.slots[row, 1:length]).tolist()
    scores.append(float(log_probability))
    forced = min(len(request.forced), length)
    scores[:forced] = [None] * forced
    penalty = request.length_penalty
    ended.append(
        Hypothesis(tuple(tokens), float(score) / length**penalty, truncated, tuple(scores))
    )
    ended.sort(key=lambda hypothesis: -hypothesis.score)

    table.ended[first] += 1
    if table.ended[first] >= request.beams:
        table.floor[first] = inf
    elif len(ended) >= request.beams:  # only a beam that leads at this length goes on
        table.floor[first] = ended[request.hypotheses - 1].score * length**penalty
    elif len(ended) >= request.hypotheses:
        # A sum of log-probabilities only falls. Below this, no length makes it a better answer.
        best_case_length = request.max_tokens if penalty > 0 else length
        table.floor[first] = ended[request.hypotheses - 1].score * best_case_length**penalty


def newly_certain_tokens(table: BeamTable, sentence: Sentence) -> Tokens:
    """More of what the best hypothesis will begin with, however the search goes on."""
    start, first = sentence.streamed, sentence.rows[0]
    contenders = [list(hypothesis.tokens[start:]) for hypothesis in sentence.ended[:1]]
    if table.score[first] > table.floor[first]:
        columns = slice(1 + start, 1 + table.position[first])
        live = [row for row in sentence.rows if table.score[row] > -inf]
        contenders += [table.tokens[row, columns].tolist() for row in live]
    lowest, highest = min(contenders), max(contenders)  # what these two share, all share
    forks = (at for at, token in enumerate(lowest) if token != highest[at])
    tokens = tuple(lowest[: next(forks, len(lowest))])
    sentence.streamed += len(tokens)
    return tokens
