"""`replay` and `what_if` in Python give what their commands give."""

import json
from pathlib import Path

import pytest

import schedbench
from schedbench import SchedbenchError

SITE = min((Path(__file__).parents[1] / "suites").rglob("jobs.txt")).parent


@pytest.fixture(scope="module")
def site():
    return schedbench.load_site(SITE)


def test_a_replay_has_a_row_for_each_job_that_the_site_ran(site, cli):
    replayed, jobs = schedbench.replay(site, phases=3), site.to_frame()
    rows = replayed.to_frame()
    assert (rows.job.tolist(), rows.user.tolist()) == (jobs.job.tolist(), jobs.user.tolist())
    assert replayed.mean_wait == pytest.approx(rows.wait.mean(), abs=0.5)
    assert replayed.recorded_mean_wait == pytest.approx(jobs.wait.mean())
    assert (sum(replayed.why.values()), replayed.far_off) == (pytest.approx(1), False)
    assert replayed.to_json() == cli("replay", SITE, "--phases=3", "--json").out


def test_a_function_can_order_a_sites_queue(site):
    own = schedbench.replay(site, lambda job, machine: job.estimate, phases=1)
    assert own.mean_wait == schedbench.replay(site, "sjf", phases=1).mean_wait
    assert own.mean_wait != schedbench.replay(site, phases=1).mean_wait


def test_a_what_if_on_a_site(site, cli, tmp_path):
    answer = schedbench.what_if(site, {"load": [0.5, "150%"]}, base={"age": 7}, phases=5)
    assert [(each.setting, each.verdict) for each in answer.settings] == [
        *(("base", "baseline"), ("load=50%", "better"), ("load=150%", "worse"))
    ]
    assert answer.to_frame().mean_wait.tolist() == [each.mean_wait for each in answer.settings]
    assert {*answer.to_frame(by="user").group} == {*site.to_frame().user}
    flags = "--vary=load=50%,150%", "--set=age=7", "--phases=5", "--json"
    assert answer.to_json() == cli("what-if", SITE, *flags).out
    (saved,) = answer.save(tmp_path / "shared.csv")
    assert site.to_frame().user[0] not in saved.read_text()


def test_a_what_if_on_a_trace(cli):
    trace = schedbench.load_trace("synthetic").window(0, 1500)
    answer = schedbench.what_if(trace, {"backfill": "none", "PriorityWeightAge": [0, 9]})
    flags = "--jobs=1500", "--vary=backfill=none", "--vary=age=0,9", "--json"
    printed = json.loads(cli("what-if", "synthetic", *flags).out)["settings"]
    assert [each.mean_wait for each in answer.settings] == [each["mean_wait"] for each in printed]
    assert len(answer.to_frame()) == 3 < len(answer.to_frame(by="width"))
    with pytest.raises(SchedbenchError, match="Unknown grouping 'partition'"):
        answer.to_frame(by="partition")
    with pytest.raises(SchedbenchError, match="is loaded already, so leave out procs"):
        schedbench.what_if(trace, procs=4)
    with pytest.raises(SchedbenchError, match="takes its backfill by name"):
        schedbench.what_if(trace, {"backfill": lambda job, gap: True})
