"""An option that is added to a copy of the package, as docs/developing.md says, is obeyed."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import schedbench
from schedbench.batch import assembly, obeyed, simulation
from schedbench.batch.pool import state
from schedbench.batch.spec import OPTIONS
from tests.batch.made_up import trace_of
from tests.batch.rewritten import easy

# For each run, whether `patience=1` gives what the options in the second argument give.
PROGRAM = """
import json, sys
from schedbench import SchedbenchError, load_trace, simulate
from schedbench.batch import assembly
from schedbench.batch.scorer import scorer_for
from schedbench.batch.spec import Scheduler
from schedbench.learning.envs.episodes import Episodes
from schedbench.learning.envs.zones import ZonesEpisodes
from tests.batch.rewritten import Fifo, easy

assembly.LEAST_SCANS = assembly.SCANS_FOR_EACH_JOB = 0  # The loop for deep queues takes over.

def starts(protocol="blind", rollout=False, stepper=False, **options):
    trace = load_trace("synthetic", protocol).window(0, 100)
    trace = trace.with_load(20) if protocol == "blind" else trace
    if stepper:
        config, scorer = Scheduler(**options).under(protocol), scorer_for("fcfs", protocol)
        episodes = ZonesEpisodes(1, trace)
        Episodes.__init__(episodes, 1, [trace], [scorer], config, 9, "mean_bsld", 9, [])
    if rollout:
        def decide(view, options=options):
            for job in view.rollout(**options).starts_now if view.waiting else ():
                view.start(job)
        options = {"algorithm": decide}
    return simulate(trace, **options).start.tolist()

RUNS = {
    "fcfs": {}, "deep": {"policy": "saf"}, "changing": {"policy": "wfp3"},
    "shadow": {"backfill": "shadow"}, "reservations": {"reservations": 2}, "depth": {"depth": 5},
    "rule": {"backfill": easy}, "conservative": {"backfill": "conservative"},
    "sc15": {"protocol": "sc15"}, "rlscheduler": {"protocol": "rlscheduler", "backfill": "shadow"},
    "model": {"policy": "learned"}, "algorithm": {"algorithm": Fifo},
    "lookahead": {"algorithm": "lookahead"}, "rollout": {"rollout": True},
    "stepper": {"stepper": True},
}
found, same = {}, eval(sys.argv[1])
for name, options in RUNS.items():
    try:
        tried = starts(**options, patience=1)
    except SchedbenchError as error:
        assert "patience" in str(error), error
    else:
        found[name] = starts(**options) != tried == starts(**options | same)
print(json.dumps(found))
"""
FIELD = "    # Either of these two takes", '    patience: int = _option(0, "Patience.")\n'
NO_BACKFILL = '{"backfill": "none", "reservations": 1, "depth": None}'


def runs_not_refused(folder, kernel, before, line, loops, same):
    package = shutil.copytree(Path(schedbench.__file__).parent, folder / "schedbench")
    for file, (mark, added) in {"spec.py": FIELD, f"pool/{kernel}.py": (before, line)}.items():
        text = (package / "batch" / file).read_text()
        assert text.count(mark) == 1
        (package / "batch" / file).write_text(text.replace(mark, added + mark))
    lists = package / "batch/obeyed.py"
    for loop in loops:
        lists.write_text(re.sub(rf'\n{loop} = .*?", f?"', r"\g<0>patience ", lists.read_text()))
    root = Path(__file__).parents[2]
    variables = {"PYTHONPATH": f"{folder}{os.pathsep}{root}", "NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-c", PROGRAM, same]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


STOP = "    if sim.options.patience:\n        return\n"
ONE = ["fcfs", "deep", "changing", "shadow"]


@pytest.mark.parametrize(
    ("kernel", "before", "loops", "obeying"),
    [
        ("backfill", "    deadline, extra = room_behind(", [], []),
        ("backfill", "    deadline, extra = room_behind(", ["GENERAL"], ONE),
        (
            "reservations",
            "    state, unseen, heap =",
            ["PROFILE", "ROLLOUT"],
            ["fcfs", "deep", "changing", "reservations", "depth", "rollout"],
        ),
    ],
    ids=["listed nowhere", "general", "profile"],
)
def test_an_option_that_forbids_backfill(tmp_path, kernel, before, loops, obeying):
    found = runs_not_refused(tmp_path, kernel, before, STOP, loops, NO_BACKFILL)
    assert found == dict.fromkeys(obeying, True)


def test_an_option_that_changes_scores_with_time_and_among_identical_jobs(tmp_path):
    line = "    if sim.options.patience:\n"
    line += "        return (sim.state[0].now - sim.jobs.submit[job]) % 7\n"
    before = "    if sim.rules.scorer == MULTIFACTOR:"
    same = '{"policy": lambda job, machine: job.wait % 7}'
    found = runs_not_refused(tmp_path, "scoring", before, line, ["GENERAL"], same)
    assert found == dict.fromkeys(ONE, True)


def test_the_lists_name_only_options_and_values_that_exist():
    loops = [each for each in vars(obeyed).values() if isinstance(each, obeyed.Loop)]
    values = {f"{name}={value}" for name in OPTIONS for value in (*OPTIONS[name].names, "own")}
    assert set(OPTIONS) == {word for loop in loops for word in loop.options} - values


@pytest.mark.parametrize(
    ("options", "shortcuts"),
    [
        ({"seed": 3, "estimates": "exact"}, "first-come deep lanes kept"),
        ({"backfill": easy}, "first-come kept"),
        ({"backfill": "none", "selection": "commit", "warm_start": True}, "deep lanes kept"),
        ({"backfill": "shadow", "backfill_order": "sjf", "estimates": "noisy"}, "deep lanes kept"),
        ({"estimates": "history", "correction": "request", "policy": "sjf"}, "deep lanes kept"),
        ({"backfill": "next-release", "policy": "wfp3"}, "lanes"),
        ({"starvation_limit": 9}, "lanes kept"),
        ({"backfill_order": "random"}, "kept"),
        ({"reservations": "all", "depth": 3, "horizon": 9}, "profile lanes kept"),
    ],
)
def test_the_built_in_options_keep_their_shortcuts(monkeypatch, options, shortcuts):
    taken = set()

    def call(kernel, sim, *_, **__):
        held = {
            "first-come": kernel is simulation.run_first_come,
            "deep": sim.rules.scan_limit < 2 * assembly.LEAST_SCANS,
            "lanes": sim.rules.lanes == state.SAME_SHAPE,
            "kept": sim.rules.scorer == state.FIXED_FUNCTION,
            "profile": sim.rules.on_profile,
        }
        taken.update(name for name in held if held[name])

    monkeypatch.setattr(simulation, "call", call)
    schedbench.simulate(trace_of([(0, 1, 1, 1)], 1), **options)
    assert taken == set(shortcuts.split())
