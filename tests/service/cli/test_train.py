"""`tolka train` and `tolka evaluate`, with models that translate number words."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import tolka
from tests.fixtures import firefox, published
from tests.fixtures.toy import toy_sentences, write_toy_checkpoint
from tests.fixtures.waiting import wait_until
from tolka.cli.main import app
from tolka.errors import TolkaError
from tolka.evaluation.messages import Message
from tolka.training import starts
from tolka.training.examples import Direction
from tolka.training.replay import replay_examples
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.training.loop import Trainer
from tolka_model.training.recipe import Recipe
from tolka_model.transformer.spec import Spec

PAIR = ("--from", "en", "--to", "de")


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def write_data(path, pairs):
    path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), "utf-8")
    return path


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """And the rest of the suite keeps its allocator and its denormal numbers."""
    monkeypatch.setenv("TOLKA_THREADS", "1")
    monkeypatch.setattr("tolka.training.machine.tune_process", lambda: None)


@pytest.fixture
def data(tmp_path):
    return write_data(tmp_path / "data.tsv", toy_sentences(800))


@pytest.fixture
def base(tmp_path):
    return write_toy_checkpoint(tmp_path / "base")


@pytest.fixture
def steps(monkeypatch):
    """Ends a run by its steps, since the clock would make a test depend on the machine."""

    def limit(count):
        monkeypatch.setattr(Trainer, "has_converged", lambda self: self.progress.step >= count)

    return limit


def test_a_model_from_nothing_learns_and_evaluate_says_so(data, base, tmp_path, monkeypatch, steps):
    spec = Spec(200, None, 1, 1, width=32, heads=2, head_width=16, feed_forward_width=64)
    recipe = Recipe(300, learning_rate=0.01, warmup_steps=30, dropout=0.0)
    monkeypatch.setitem(starts.SIZES, "tiny", (spec, recipe))
    steps(350)
    output = tmp_path / "models" / "new"
    result = run("train", data, *PAIR, "-o", output)
    assert "validation loss" in result.stderr and " left" in result.stderr
    assert "is better than the source" in result.stdout
    assert list(output.parent.iterdir()) == [output]
    with tolka.Translator(model=[str(output)], precision="int8") as translator:
        assert (
            translator.translate("three one four", "de", source_lang="en").text == "drei eins vier"
        )

    test = write_data(tmp_path / "test.tsv", toy_sentences(20, seed=1))
    models = ("--model", base, "--model", output, "--model", base)
    found = json.loads(run("evaluate", test, *PAIR, *models, "--json", "--show", 2).stdout)
    untrained, trained, again = found["systems"]
    assert trained["chrf"] > 80 > untrained["chrf"] and trained["chrf_p_value"] < 0.01
    assert trained["warning_share"] < untrained["warning_share"]
    assert (again["chrf"], again["chrf_p_value"]) == (untrained["chrf"], 1)
    assert "tok:13a" in found["signatures"]["bleu"] and len(found["differences"]) == 2


def test_fine_tuning_keeps_a_stated_pair_and_says_that_it_did_not_help(data, tmp_path, steps):
    base, output = published.write_t5(tmp_path / "base"), tmp_path / "out"
    steps(20)
    result = run("train", data, *PAIR, "--to", "nl", "-o", output, "--model", f"{base}=en:nl")
    assert "no better" in result.stdout
    assert list(open_checkpoint(str(output)).prompts) == [("en", "nl")]


def test_a_run_with_no_time_to_learn_says_so(data, base, tmp_path):
    result = run("train", data, *PAIR, "-o", tmp_path / "out", "--model", base, "--minutes", 1e-6)
    assert "Preparing took all the time" in result.stderr and "no better" in result.stdout


def test_a_mount_point_is_refused_before_training(data, tmp_path, monkeypatch):
    (output := tmp_path / "volume").mkdir()
    monkeypatch.setattr("os.path.ismount", lambda path: path == output)
    with pytest.raises(TolkaError, match=r"mount point.*volume/model"):
        run("train", data, *PAIR, "-o", output)


def test_after_a_kill_the_same_command_goes_on_and_no_other(data, base, tmp_path):
    output, state = tmp_path / "out", tmp_path / "out.training" / "state.pt"
    command = ["train", data, *PAIR, "-o", output, "--model", base]
    with subprocess.Popen([sys.executable, "-m", "tolka", *command]) as process:
        try:
            wait_until(state.exists, seconds=120)
            with pytest.raises(TolkaError, match="Another `tolka train`"):
                run(*command)
        finally:
            process.kill()
    assert not output.exists()

    other = write_data(tmp_path / "other.tsv", toy_sentences(100))
    with pytest.raises(TolkaError, match="differs in its data"):
        run("train", other, *command[2:])
    result = run(*command, "--minutes", 0.001)
    assert "Going on from step" in result.stderr and "the time was up" in result.stderr
    assert open_checkpoint(str(output)).revision != open_checkpoint(str(base)).revision
    assert not state.parent.exists()


def test_ctrl_c_saves_the_step_that_it_stopped_at(data, base, tmp_path, monkeypatch):
    def interrupt(self):
        if self.progress.step == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Trainer, "has_converged", interrupt)
    command = ["train", data, *PAIR, "-o", tmp_path / "out", "--model", base]
    assert run(*command).exit_code == 130
    assert "Going on from step 3." in run(*command, "--minutes", 0.001).stderr


@pytest.mark.parametrize(
    ("settings", "message"), [('{"version": "2"}', "differs in its version"), ("[1", "damaged")]
)
def test_a_run_that_cannot_be_read_is_left_as_it_is(settings, message, data, tmp_path):
    path = tmp_path / "out.training" / "tolka-run.json"
    path.parent.mkdir()
    path.write_text(settings)
    with pytest.raises(TolkaError, match=message):
        run("train", data, *PAIR, "-o", tmp_path / "out")
    assert path.read_text() == settings


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("-o", "base"), "exists already"),
        (("-o", "data.tsv"), "exists already"),
        (("-o", "data.tsv/model"), "Cannot write"),
        (("-o", "mine"), "in the way"),
        (("--model", "base", "--size", "tiny"), "--model or --size"),
        (("--model", "base", "--to", "fr"), "base=en:fr"),
        (("--minutes", "nan"), "more than 0"),
        (("--to", "en-GB"), "same language"),
        (("--from", "auto"), "Give --from"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(flags, message, data, base, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (write_toy_checkpoint(tmp_path / "mine.training") / "run.sh").touch()
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(TolkaError, match=message):
        run("train", data, *PAIR, "-o", "out", *flags)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("pairs", "message"),
    [(toy_sentences(10), "at least 30"), ([(n, n) for n in range(50)], "Too few|no sentences")],
)
def test_too_little_to_learn_from_is_refused(pairs, message, tmp_path):
    data = write_data(tmp_path / "data.tsv", pairs)
    with pytest.raises(TolkaError, match=message):
        run("train", data, *PAIR, "-o", tmp_path / "out")
    assert list(tmp_path.iterdir()) == [data]


def test_replay_asks_for_the_other_languages(app_url, served_checkpoints):
    direction = Direction(served_checkpoints[0], "en", "de")
    with tolka.Client(app_url) as client:
        message = Message("The house is small.", "Das Haus ist klein.")
        examples = replay_examples(client, direction, [message], deadline=float("inf"))
        assert replay_examples(client, direction, [message], deadline=0) == []
    decode = direction.checkpoint.tokenizer.decode
    texts = sorted(f"{decode(each.source)} {decode(each.target)}" for each in examples)
    assert "to French" in texts[0] and "maison" in texts[0] and "to Romanian" in texts[1]


def test_a_server_is_scored_beside_a_model(app_url, base, tmp_path):
    # Fewer than six texts cannot differ by more than chance.
    pairs = [(f"The house has {n} windows.", f"Das Haus hat {n} Fenster.") for n in range(2, 12)]
    data = write_data(tmp_path / "data.tsv", pairs)
    lines = run("evaluate", data, *PAIR, "--model", base, "--url", app_url).stdout.splitlines()
    assert lines[0].split() == ["Model", "chrF", "BLEU", "Warnings", "Texts/s"]
    assert lines[4].startswith(f"{app_url} is better than {base}")
    assert any(line.startswith(app_url) and "Haus" in line for line in lines)


def test_a_firefox_model_is_fine_tuned_and_keeps_its_format(tmp_path, monkeypatch, steps):
    lines = [(source, target.replace("Hund", "Vogel")) for source, target in firefox.toy_lines()]
    recipe = Recipe(1000, learning_rate=0.002, warmup_steps=5, dropout=0.0)
    monkeypatch.setattr(starts.FromBase, "recipe", recipe)
    steps(60)
    data, output = write_data(tmp_path / "data.tsv", lines), tmp_path / "tuned"
    result = run("train", data, *PAIR, "--model", firefox.TOY, "-o", output)
    assert result.exit_code == 0, result.output

    tuned = open_checkpoint(str(output))
    assert (tuned.family, tuned.licence) == ("firefox", "mpl-2.0")
    assert list(tuned.prompts) == [("en", "de")]
    with tolka.Translator(model=[str(output)]) as translator:
        found = translator.translate("The cat hears the dog.", source_lang="en", target_lang="de")
    assert found.text == "Die Katze hört den Vogel."
