"""The recipes of docs/developing.md, followed from outside the package, which is not edited."""

import json
import subprocess
import sys
from textwrap import dedent

import pytest

from schedbench.nets.model_file import load_model
from schedbench.traces.swf_writer import write_swf
from schedbench.traces.synthetic import synthetic_trace

COMMAND = """
import schedbench.experiments, schedbench.learning, schedbench.traces.formats
for package in schedbench.experiments, schedbench.learning, schedbench.traces.formats:
    package.__path__.append("ours/" + package.__name__.rpartition(".")[2])
from schedbench.cli.main import main
main()
"""


@pytest.fixture
def schedbench(tmp_path):
    """The command, in a process of its own that also looks in ours/."""

    def run(*arguments):
        command = [sys.executable, "-c", COMMAND, *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    write_swf(synthetic_trace(2000, load=1.1), tmp_path / "one.swf")
    return run


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text))


def test_a_learner_is_one_folder(tmp_path, schedbench):
    learner = """
        import numpy as np

        from schedbench.batch.features import evolved
        from schedbench.learning.learners import Learner, Settings
        from schedbench.learning.task import training_record
        from schedbench.nets.model_file import Model
        from schedbench.nets.network import Layer

        class GuessSettings(Settings):
            spread: float = 1.0

        def train(task, settings, checkpoint):
            weight = np.random.default_rng(task.seed).normal(0, settings.spread, evolved.FEATURES)
            layer = Layer(weight[None].astype("f4"), np.zeros(1, "f4"))
            curve = [{"step": 0, "value": 2.0}, {"step": 1, "value": 1.0}]
            record = training_record("guess", task, settings, curve, chosen=1)
            return Model((layer,), evolved.NAME, "standard", task.seed, training=record)

        LEARNER = Learner(settings=GuessSettings, trainer=f"{__name__}:train", title="guessed")
    """
    write(tmp_path / "ours/learning/guess/learner.py", learner)
    section = "{held_out_guess: {traces: [one], settings: {spread: 3}}}"
    write(tmp_path / "params.yaml", f"format_version: 1\ntraces: [one.swf]\nlearning: {section}")
    model = "models/standard/one/guess-easy-seed0.safetensors"

    schedbench("stage", "train", model)
    schedbench("record")
    schedbench("train", "one.swf", "--learner=guess", "--set=spread=5", "--out=own.safetensors")

    assert load_model(tmp_path / model).training["settings"] == {"spread": 3}
    assert load_model(tmp_path / "own.safetensors").training["settings"] == {"spread": 5}
    records = json.loads((tmp_path / "suites/recorded/learning/held-out.json").read_text())
    assert records["cases"]["held-out/one/guess/easy/seed0"]["values"]["other_training"] == {}
    page = (tmp_path / "reports/learning.md").read_text("utf-8")
    assert "guessed, seed 0" in page
    assert "evolved" not in page


def test_an_experiment_is_one_folder(tmp_path, schedbench):
    experiment = """
        from schedbench.reporting.document import Table
        from schedbench.study.case import Case
        from schedbench.study.experiment import Experiment, Part

        def cases(study, names):
            for name in names:
                yield Case(
                    suite="sizes", group="all", id=name, config={"trace": name},
                    inputs=lambda name=name: (study.trace(name),),
                    measure=lambda trace: {"jobs": len(trace)},
                )

        def chapter(results):
            total = sum(result.values["jobs"] for result in results)
            table = Table(["log", "jobs"], [[r.id, str(r.values["jobs"])] for r in results])
            return Part(answer=f"{total} jobs.", blocks=[table], metrics={"sizes.jobs": total})

        EXPERIMENT = Experiment(
            section="sizes", params=tuple[str, ...], suites={"sizes": cases},
            question="How long are the logs?", chapter=chapter,
        )
    """
    write(tmp_path / "ours/experiments/sizes/__init__.py", experiment)
    write(tmp_path / "params.yaml", "format_version: 1\ntraces: [one.swf]\nsizes: [one]")

    assert schedbench("record").startswith("1 new.")

    reports = tmp_path / "reports"
    assert "logs?](sizes.md)** | 2000 jobs." in (reports / "README.md").read_text("utf-8")
    assert "| one | 2000 |" in (reports / "sizes.md").read_text("utf-8")
    assert json.loads((reports / "metrics.json").read_text()) == {"sizes.jobs": 2000}


def test_a_trace_format_is_one_file(tmp_path, schedbench):
    reader = """
        import numpy as np

        from schedbench.traces.log import Log

        def recognises(source):
            return source.opening[0][1] == "submit run requested"

        def read(source):
            lines = [line.split() for _, line in source.lines()]
            columns = dict(zip(lines[0], np.array(lines[1:], int).T))
            return Log(source.name, columns | {"job_id": np.arange(2) + 1}, source.path, procs=4)
    """
    write(tmp_path / "ours/formats/triples.py", reader)
    write(tmp_path / "jobs.txt", "submit run requested\n0 100 4\n10 50 4\n")

    answer = json.loads(schedbench("simulate", "jobs.txt", "--json"))

    assert answer["max_wait"] == 90
