"""`tolka evaluate`: how close translations come to those that people wrote.

messages.py     the pairs of texts to score with, or to learn from
systems.py      one model or server translates them
comparison.py   chrF and BLEU, and whether a difference is more than chance
escalation.py   chrF against the share of sentences that a larger model gets
report.py       the same as text
"""
