"""`export-site` on the kinds of cluster that there are, against stand-ins for Slurm's commands."""

import shutil
from datetime import datetime
from itertools import compress
from pathlib import Path

import pytest

from schedbench import load_site, replay
from schedbench.slurm.export import export_site
from schedbench.slurm.export_jobs import JOB_COLUMNS
from tests.slurm.fake_slurm import ALL_THE_TIME, SITES, put_on_path

NODES = """NodeName=s{} Arch=x86_64 CoresPerSocket=16
   CPUAlloc=0 CPUEfctv=32 CPUTot=32 CPULoad=0.1
   AvailableFeatures=std
   Gres=gpu:a100:2(S:0-1)
   RealMemory=128000 AllocMem=0 Sockets=2 Boards=1
   State=DOWN ThreadsPerCore=1 TmpDisk=0 Weight=1
   Reason=see Weight=9 hunter2

"""
PARTITION = """PartitionName=batch
   AllowGroups=ALL Default=YES QoS=N/A DefaultTime=NONE MaxNodes=UNLIMITED MaxTime=1-00:00:00 LLN=NO
   Nodes=s[1-2] PriorityTier=3 State=UP TotalCPUs=64 TRES=cpu=64,node=2
"""
SETTINGS = """ClusterName = fake
KillWait = 30 sec
PriorityWeightAge = 1000
SLURM_CONF = /on/the/controller/slurm.conf
SlurmctldHost[0] = ctl
JobCompLoc = https://me:hunter3@example.org

Cgroup Support Configuration:
ConstrainCores = yes
"""
DENIED = "echo 'error: Access/permission denied' >&2; exit 1"


@pytest.fixture
def export(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SITES / "C", "site")

    def export(*options, **first):
        put_on_path(tmp_path / "bin", monkeypatch, tmp_path / "site", **first)
        return cli("export-site", "out", *(options or [ALL_THE_TIME]))

    return export


def calls(command):
    return [x for x in Path("bin/calls").read_text().splitlines() if x.startswith(f"{command} ")]


def when(words, then):
    return f'case "$*" in *"{words}"*) {then}; exit;; esac\n'


def test_it_only_reads_and_saves_the_window_and_the_earlier_jobs(export, cli):
    assert export("--since=2025-01-01", "--until=2025-02-01").code == 0
    window, earlier, _ = calls("sacct")
    assert "--local --starttime 2025-01-01T00:00:00 --endtime 2025-02-01T00:00:00" in window
    assert "--starttime 2024-12-31T14:00:00 --endtime 2025-01-01T00:00:00" in earlier
    assert all(line.startswith("sacctmgr --readonly") for line in calls("sacctmgr"))
    times = (int(datetime(2025, month, 1).timestamp()) for month in (1, 2))
    assert Path("out/window.txt").read_text() == "Start|End\n{}|{}\n".format(*times)
    assert len(Path("out/jobs.txt").read_text().splitlines()) == 478
    assert not calls("sshare")  # It would show today's usage, and not that of the window's end.
    assert "is there already" in cli("export-site", "out").err


def test_a_window_that_ends_now_has_the_usage(export):
    shutil.copy(SITES / "M/sshare.txt", "site")
    assert export().code == 0
    assert Path("out/sshare.txt").read_text() == Path("site/sshare.txt").read_text()


def test_a_failure_leaves_nothing(export, cli, monkeypatch):
    Path("site/events.txt").unlink()
    assert "sacctmgr failed, so nothing was written" in export().err
    assert not Path("out").exists()
    monkeypatch.setenv("PATH", "")
    assert "login nodes" in cli("export-site", "out").err


def test_a_configless_node_gets_the_settings_from_scontrol(export):
    texts = {
        "config": SETTINGS,
        "nodes": NODES.format(1) + NODES.format(2),
        "partitions": PARTITION,
    }
    assert (
        export(scontrol="".join(when(k, f"echo '{text}'") for k, text in texts.items())).code == 0
    )
    assert Path("out/slurm.conf").read_text().splitlines() == [
        *("ClusterName=fake", "KillWait=30", "PriorityWeightAge=1000", "SlurmctldHost=(hidden)"),
        "NodeName=s[1-2] CPUs=32 Features=std Boards=1 Sockets=2 CoresPerSocket=16 ThreadsPerCore=1"
        " RealMemory=128000 Gres=gpu:a100:2 Weight=1",
        "PartitionName=batch AllowGroups=ALL Default=YES MaxTime=1-00:00:00 LLN=NO Nodes=s[1-2] "
        "PriorityTier=3 State=UP",
    ]


@pytest.mark.parametrize(("cluster", "taken"), [("fake", True), ("other", False)])
def test_a_local_copy_is_taken_only_if_it_is_this_clusters(export, tmp_path, cluster, taken):
    conf = Path("site/slurm.conf")
    Path("copy.conf").write_text(conf.read_text().replace("=fake", f"={cluster}"))
    conf.unlink()
    with pytest.MonkeyPatch.context() as patch:
        put_on_path(tmp_path / "bin", patch, tmp_path / "site")
        patch.setenv("SLURM_CONF", str(tmp_path / "copy.conf"))
        export_site(Path("out"), datetime(2020, 1, 1), datetime.now())
    assert ("PartitionName=batch" in Path("out/slurm.conf").read_text()) == taken


def test_dynamic_nodes_get_lines(export):
    Path("site/slurm.conf").write_text(Path("site/slurm.conf").read_text() + "MaxNodeCount=99\n")
    assert export(scontrol=when("nodes", f"echo '{NODES.format(1)}{NODES.format(77)}'")).code == 0
    nodes = load_site("out").config.nodes
    assert ("gres" in nodes["s1"], nodes["s77"]["gres"].value) == (False, "gpu:a100:2")


@pytest.mark.parametrize(("level", "written"), [("None", False), ("Operator", True)])
def test_private_jobs_are_exported_only_by_one_who_sees_them_all(
    export, monkeypatch, level, written
):
    monkeypatch.setattr("os.getuid", lambda: 5000)
    private = when("show config", "echo 'PrivateData = jobs,users'") + when(
        "AdminLevel", f"echo {level}"
    )
    result = export(sacctmgr=private)
    assert (result.code == 0, Path("out").exists()) == (written, written)
    assert "PrivateData=jobs" in result.err


def test_what_is_hidden_or_denied_is_left_out_and_named(export, monkeypatch):
    monkeypatch.setattr("os.getuid", lambda: 5000)
    result = export(
        sacctmgr=when("show config", "echo 'PrivateData = users,usage'") + when("event", DENIED)
    )
    left = {"assoc.txt", "events.txt", "sshare.txt"}
    assert left.isdisjoint(path.name for path in Path("out").iterdir())
    assert all(name in result.err for name in left)
    assert replay("out", phases=1).mean_wait > 0


def test_a_query_that_is_too_wide_is_made_in_slices(export):
    wide = 'test $(($(date -d "${10}" +%s) - $(date -d "$8" +%s))) -le 864000 || '
    refusal = "{ echo 'sacct: error: Too wide of a date range in query' >&2; exit 1; }"
    assert export("--since=2025-01-01", "--until=2025-02-01", sacct=wide + refusal).code == 0
    spans = [call.split()[8:11:2] for call in calls("sacct") if "State" in call][2:-1]
    assert [spans[0][0], spans[-1][1]] == ["2025-01-01T00:00:00", "2025-02-01T00:00:00"]
    assert [start for start, _ in spans[1:]] == [end for _, end in spans[:-1]]
    assert len(Path("out/jobs.txt").read_text().splitlines()) == 478
    shutil.rmtree("out")
    assert "MaxQueryTimeRange" in export(sacct=refusal).err


def test_a_column_that_an_older_slurm_lacks_is_left_out(export):
    result = export(sacctmgr=when("LimitFactor", "echo \"Unknown field 'limitfactor'\" >&2; false"))
    assert (result.code, "has no column LimitFactor" in result.err) == (0, True)


def test_of_names_and_commands_it_keeps_only_numbers_and_options(export):
    rows = [line.split("|") for line in Path("site/jobs.txt").read_text().splitlines()]
    keys = [f"{row[1]}|{row[rows[0].index('Submit')]}" for row in rows]
    written = (
        "JobName|SubmitLine",
        "hunter2|sbatch --wrap a | b\nhunter2|x",
        "a|b|sbatch -d 1 hunter2",
    )
    lines = [f"{key}|{own}" for key, own in zip(keys, (*written, "hunter2|srun"), strict=False)]
    rows[1][rows[0].index("Constraints")] = "std|other"
    asked = [title in JOB_COLUMNS.split(",") for title in rows[0]]
    Path("site/jobs.txt").write_text("\n".join("|".join(compress(row, asked)) for row in rows))
    Path("written.txt").write_text("\n".join(lines))
    assert export(sacct=when("SubmitLine", "cat written.txt")).code == 0
    text = Path("out/jobs.txt").read_text()
    cells = [line.split("|")[-2:] for line in text.splitlines()[1:4]]
    assert "hunter2" not in text
    assert [options for _, options in cells] == ["", "--dependency=1", ""]
    assert cells[0][0] == cells[2][0] != cells[1][0]
    assert replay("out", phases=1).mean_wait > 0
