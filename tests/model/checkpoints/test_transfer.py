"""Waiting for another process's download."""

import pytest
from filelock import FileLock

from tolka_model.checkpoints import transfer


@pytest.mark.parametrize("progress", ["", "5 10"])
def test_a_frozen_download_is_given_up(tmp_path, monkeypatch, progress):
    monkeypatch.setattr(transfer, "STALLED_S", 0.3)
    (tmp_path / "model.progress").write_text(progress)
    with (
        FileLock(tmp_path / "model.lock"),
        pytest.raises(TimeoutError, match="has made no progress"),
        transfer.in_turn(tmp_path / "model.lock", transfer.Watch().on_progress),
    ):
        pass


def test_a_slow_download_is_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "STALLED_S", 1)
    other, progress, seen = FileLock(tmp_path / "model.lock"), tmp_path / "model.progress", []

    def go_on(done, total):
        seen.append(done)
        progress.write_text(f"{done + 1} {total}")
        if done == total:
            other.release()

    other.acquire()
    progress.write_text("0 15")
    with transfer.in_turn(tmp_path / "model.lock", go_on):
        assert seen == list(range(16))
