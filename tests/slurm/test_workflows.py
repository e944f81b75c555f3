"""Jobs that wait for others, or name several partitions. The log's parents all ended late."""

import pytest

from schedbench import replay
from schedbench.slurm.submit_line import parsed
from tests.slurm.tiny import NODES, T0, job, write

PARENTS = [job(0, 500, 100, 1), job(0, 500, 300, 1)]


def starts(folder):
    (folder / "window.txt").write_text(f"Start|End\n{T0}|{T0 + 9999}\n")
    frame = replay(folder, phases=1).to_frame().sort_values("job")
    return (frame.start - T0).tolist()


def child(eligible, **more):
    return job(eligible, 0, 50, 1, Submit=T0, **more)


@pytest.mark.parametrize(
    ("eligible", "more", "start"),
    [
        (600, {"SubmitLine": "sbatch -d afterok:1 a.sh"}, 100),
        (800, {"SubmitLine": "sbatch --dependency=afterany:1:2 a.sh"}, 300),
        (600, {"SubmitLine": "sbatch --dependency afterok:1?afterok:2 a.sh"}, 100),
        (620, {"SubmitLine": "sbatch -dafter:1+2 a.sh"}, 120),
        (900, {"SubmitLine": "sbatch -d afterok:1 --begin=now+900 a.sh"}, 900),
        (600, {"Reason": "Dependency"}, 100),
        (801, {}, 300),
        (801, {"User": "bob"}, 801),
        (801, {"Reason": "BeginTime"}, 801),
    ],
)
def test_a_child_follows_its_parents_and_not_its_recorded_time(tmp_path, eligible, more, start):
    assert starts(write(tmp_path, [*PARENTS, child(eligible, **more)])) == [0, 0, start]


def test_a_singleton_waits_for_its_users_jobs_of_that_name(tmp_path):
    jobs = [each | {"JobName": name} for each, name in zip(PARENTS, "ab", strict=True)]
    jobs.append(child(600, JobName="a", SubmitLine="sbatch -d singleton a.sh"))
    assert starts(write(tmp_path, jobs)) == [0, 0, 100]


@pytest.mark.parametrize(
    "more", [{"SubmitLine": "sbatch -a 0-3%2 a.sh"}, {"Reason": "JobArrayTaskLimit"}]
)
def test_an_arrays_throttle_lets_a_task_in_as_another_ends(tmp_path, more):
    tasks = [job(0, 500, 50, 1), job(0, 500, 50, 1), child(550), child(550)]
    tasks = [each | more | {"JobID": f"7_{n}", "JobIDRaw": 7 + n} for n, each in enumerate(tasks)]
    assert starts(write(tmp_path, tasks)) == [0, 0, 50, 50]


@pytest.mark.parametrize(
    ("line", "start"), [("sbatch -p a,b x.sh", 10), ("sbatch -p a x.sh", 1000)]
)
def test_a_job_starts_in_the_first_of_its_partitions_that_has_room(tmp_path, line, start):
    nodes = f"{NODES}PartitionName=a Nodes=n1\nPartitionName=b Nodes=n2\n"
    jobs = [job(Partition="a"), job(10, 990, Partition="a", SubmitLine=line)]
    assert starts(write(tmp_path, jobs, nodes=nodes)) == [0, start]


@pytest.mark.parametrize(
    ("line", "kept"),
    [
        ("sbatch --export=KEY=hunter2 -d afterok:5 run.sh hunter2", "--dependency=afterok:5"),
        ("sbatch -a 1-9%3 -p a,b --no-requeue", "--array=%3 --partition=a,b --no-requeue"),
        ("sbatch job.sh -p hunter2,b -d hunter2", ""),
        ("sbatch --wrap 'cut -d 5'", ""),
    ],
)
def test_only_known_options_are_kept_and_they_read_back(line, kept):
    assert parsed(line, "ab") == parsed(kept, "ab") == kept
