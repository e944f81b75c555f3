import pytest

from schedbench import SchedbenchError, place

NODES = [{"id": name, "rack": name, "domain": 0, "gpus": 2} for name in "ab"]
JOB = {"ps": 1, "workers": 2, "nodes": NODES}


def test_a_function_or_a_file_is_scored_like_any_method(tmp_path):
    (tmp_path / "my.py").write_text(
        "def place(instance, seed=0):\n    return list(['aab', 'abb'][seed])"
    )
    placements = [place(JOB, method=str(tmp_path / "my.py"), seed=seed) for seed in (0, 1)]
    assert [(each.method, each.cost) for each in placements] == [
        ("my.py:place", 4),
        ("my.py:place", 8),
    ]
    assert place(JOB, method=lambda _: {"ps0": "a", "worker0": "b", "worker1": "a"}).cost == 4


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (
            lambda _: ["a"] * 3,
            r"py, line \d+\) put task 'worker1' on node 'a', which lacks the GPUs",
        ),
        (lambda _: ["a", "b", "c"], "on 'c', which is no node's id"),
        (lambda _: ["a"], "for each of the 3 tasks"),
        (lambda _: 1 / 0, r"raised ZeroDivisionError.*test_own_method.py, line \d+"),
    ],
)
def test_a_wrong_answer_is_refused(method, message):
    with pytest.raises(SchedbenchError, match=message):
        place(JOB, method=method)


def test_a_job_with_no_server_says_that_it_has_no_cost(capsys):
    place(JOB, method="first-fit")
    assert "no parameter server" not in capsys.readouterr().err
    place(JOB | {"ps": 0}, method="first-fit")
    assert "no parameter server" in capsys.readouterr().err
