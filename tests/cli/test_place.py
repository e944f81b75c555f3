import json

import pytest
from matplotlib.figure import Figure

from schedbench.placement import place
from schedbench.reporting.placement_drawing import draw_nodes
from tests.placement.plain import cluster

JOB = {"nodes": cluster(2, 1, 1, 0, 1), "ps": 1, "workers": 4}


@pytest.fixture
def job(tmp_path):
    path = tmp_path / "job.json"
    path.write_text(json.dumps(JOB))
    return path


def test_it_prints_each_task_and_the_cost_by_level(cli, job):
    assert cli("place", job, "--method", "first-fit").out.splitlines() == [
        "task     role    node  rack  domain",
        "ps0      ps      n0    r0    d0",
        "worker0  worker  n0    r0    d0",
        "worker1  worker  n1    r0    d0",
        "worker2  worker  n2    r1    d0",
        "worker3  worker  n4    r2    d1",
        "",
        "level         pairs  cost",
        "node              1     0",
        "rack              1     1",
        "domain            1     4",
        "cross-domain      1    40",
        "total                  45",
    ]


def test_json_is_one_object_with_the_cost_and_the_assignment(cli, job):
    result = json.loads(cli("place", job, "--method", "exact", "--json").out)
    assert result["cost"] == 45
    assert result["assignment"][0] == {"task": "ps0", "role": "ps", "node": "n0"}


def test_options_reach_the_search(cli, job):
    options = ["--costs", 1, 2, 3, 4, "--load-weight", 2, "--seed", 3, "--population", 8]
    result = json.loads(cli("place", job, *options, "--json").out)
    assert result["network_cost"] == 10
    assert result["cost"] == pytest.approx(10 + 2 * 100 * 3 / 7)
    assert "load 42.86 x 2" in cli("place", job, *options).out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--method", "magic"], "Unknown method"),
        (["--load-weight", "-1"], "load_weight"),
        (["--patience", "0"], "patience"),
        (["--time-limit", "0"], "time limit"),
        (["--draw", "job.json"], ".png"),
    ],
)
def test_a_mistake_is_one_line_on_stderr(cli, job, options, cause):
    code, out, err = cli("place", job, *options)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert cause in err


def test_a_missing_file_is_named(cli, tmp_path):
    assert "absent.json: No such file" in cli("place", tmp_path / "absent.json").err


def test_drawing_takes_names_as_plain_text(cli, job, tmp_path):
    job.write_text(json.dumps(JOB).replace("n0", r"$\\oops{$").replace("r0", r"$\\frac$"))
    assert cli("place", job, "--draw", tmp_path / "job.png").code == 0
    assert (tmp_path / "job.png").read_bytes().startswith(b"\x89PNG")


def test_the_drawing_has_a_bar_for_each_used_node():
    draw_nodes(place(JOB, method="first-fit"), figure := Figure(layout="constrained"))
    axes = figure.axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["n0", "n1", "n2", "n4"]
    assert [list(bars.datavalues) for bars in axes.containers] == [[1, 0, 0, 0], [1, 1, 1, 1]]
