"""The rows that take a step together. It stays the same until a sentence joins or leaves."""

import numpy as np

from tolka_model.engine.decoding.table import BeamTable, Rows, largest


class Batch:
    def __init__(self, table: BeamTable, firsts: Rows) -> None:
        """`firsts` has the first row of each sentence."""
        beams = table.beams[firsts]
        # Sentences with as many beams are searched together. Each group is [sentences, beams].
        self.groups = [
            table.rows[firsts[beams == width], :width] for width in np.bincount(beams).nonzero()[0]
        ]
        self.most_beams: int = self.groups[-1].shape[1]
        self.rows = np.concatenate([group.ravel() for group in self.groups])
        self.any_forced = bool(np.count_nonzero(table.forced[firsts]))
        self.any_no_repeat = bool(np.count_nonzero(table.no_repeat[firsts]))
        self.most_bans = largest(table.ban_count[firsts])
