"""Nothing that may be a secret leaves slurm.conf, or Slurm's commands."""

import json
import pickle
import shutil
import stat
from pathlib import Path

import pytest

from schedbench.slurm.config import read_config
from schedbench.slurm.hardware import NODE_KEYS, PARTITION_KEYS
from schedbench.slurm.parameters import PARAMETERS
from schedbench.slurm.rules import SETTINGS
from schedbench.slurm.tables import SHORT_FOR
from schedbench.slurm.vocabulary import concealed, is_known
from tests.slurm.fake_slurm import ALL_THE_TIME, SITES, put_on_path

SECRET = "hunter"
LEAKY = """# The password is hunter0
SlurmctldHost=hunter1(10.0.0.1)
AccountingStoragePass=hunter2
JobCompLoc=https://slurm:hunter3@elastic.example.org/_doc?priority=hunter4
AuthAltParameters=jwt_key=hunter5,\\
jwks=hunter6
SomeFutureKey=hunter7 PriorityParameters=token=hunter8
Prolog="/bin/notify --token hunter9"
SuspendProgram=https://hunter10@cloud.example.org
Licenses=hunter11:4
JobSubmitPlugins=lua,hunter12
PriorityFlags=MAX_TRES,hunter13
PreemptMode=REQUEUE\\
JobCompPass=hunter14
SchedulerParameters=bf_window=600,token=hunter15,hunter16,bf_max_time=hunter17,bf_yield_sleep=9
Include more.conf
Include hunter18/*.conf
"""
MORE = """NodeName=x1 CPUs=2 Reason="key hunter19" Comment=hunter20 Extra=a=hunter21 \\
  NodeAddr=hunter22 Features=old,https://me:hunter23@example.org
DownNodes=x1 State=DRAIN Reason=hunter24
FrontendName=hunter25 State=UP
PartitionName=spare Nodes=x1 AllowAccounts=bio Comment=hunter26
"""


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put_on_path(tmp_path / "bin", monkeypatch, tmp_path / "site")
    return Path(shutil.copytree(SITES / "C", "site"))


@pytest.fixture
def leaky(site):
    append(site / "slurm.conf", LEAKY)
    (site / "more.conf").write_text(MORE)
    append(site / "events.txt", "fake|x1|1798215944|1798215960|DOWN|hunter27|hunter28(7)\n")
    jobs = site / "jobs.txt"
    jobs.write_text(jobs.read_text().replace("||1\n", "||hunter29\n"))


def append(path, text):
    path.write_text(path.read_text() + text)


def replay(cli, folder):
    result = cli("replay", folder, "--json", "--phases=2")
    assert result.code == 0, result.err
    answer = json.loads(result.out)
    return {key: answer[key] for key in ("mean_wait", "by_user", "why", "not_modelled")}


@pytest.mark.parametrize("name", sorted(each.name for each in SITES.iterdir() if each.is_dir()))
def test_an_export_replays_as_the_whole_site_does(cli, name):
    shutil.rmtree("site")
    shutil.copytree(SITES / name, "site")
    for table in ("reservations", "events"):
        if not (path := Path(f"site/{table}.txt")).exists():
            path.write_text("Name|NodeName|TimeStart|TimeEnd\n")
    assert cli("export-site", "out", ALL_THE_TIME).code == 0
    Path("out/window.txt").unlink()  # It ends today, and a recorded site's clock ran fast.
    if Path("site/window.txt").exists():
        shutil.copy("site/window.txt", "out")
    assert replay(cli, "out") == replay(cli, "site")


def test_an_export_holds_no_secret_and_still_lists_what_is_not_modelled(cli, leaky):
    result = cli("export-site", "out", ALL_THE_TIME)
    written = "".join(path.read_text() for path in Path("out").iterdir())
    assert SECRET not in result.out + result.err + written
    assert "JobCompLoc" not in written
    exported, whole = replay(cli, "out"), replay(cli, "site")
    assert exported == whole
    assert set(exported["not_modelled"]) >= {
        *("Prolog=(hidden)", "Licenses=(hidden)", "JobSubmitPlugins=lua,(hidden)"),
        *("token=(hidden)", "bf_yield_sleep=9", "SomeFutureKey=(hidden)"),
    }


def test_only_its_owner_can_read_an_export(cli):
    assert cli("export-site", "out", ALL_THE_TIME).code == 0
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (Path("out"), *Path("out").iterdir())]
    assert modes == [0o700] + [0o600] * 7


def test_an_export_refuses_columns_that_it_cannot_cut_out(cli, site):
    append(site / "events.txt", "fake|a1|1|2|DOWN|a|hunter|root\n")
    assert "printed more than it was asked for" in cli("export-site", "out", ALL_THE_TIME).err
    assert not Path("out").exists()


@pytest.mark.parametrize("command", ["scontrol", "sacct", "sacctmgr"])
def test_what_slurm_complains_of_is_not_repeated(cli, command):
    said = "error: Parse error: JobCompPass=hunter2. Unable to process configuration file"
    Path("bin", command).write_text(f"#!/bin/sh\necho '{said}' >&2; exit 1\n")
    result = cli("export-site", "out", ALL_THE_TIME)
    assert f"{command} failed, so nothing was written (unable to process" in result.err
    assert SECRET not in result.err


@pytest.mark.parametrize(
    "command",
    [
        "replay site --phases=1",
        "what-if site --phases=5 --vary=bf_window=60 --vary=partition.spare.PriorityTier=2",
        "what-if site/jobs.txt --procs=368 --slurm-conf=site/slurm.conf --vary=age=0",
    ],
)
def test_no_answer_shows_a_secret(cli, leaky, command):
    result = cli(*command.split(), "--out=a.json")
    assert result.code == 0, result.err
    assert SECRET not in result.out + result.err + Path("a.json").read_text()


def test_a_line_to_paste_keeps_its_other_keys_and_is_inert_if_a_value_is_hidden(cli, leaky):
    cli("export-site", "out", ALL_THE_TIME)
    varied = "--vary=partition.spare.PriorityTier=2"
    (line,) = json.loads(cli("what-if", "out", varied, "--phases=5", "--json").out)["settings"][1][
        "lines"
    ]
    assert line.startswith("# with your own values")
    assert line.endswith("Nodes=x1 AllowAccounts=bio Comment=(hidden) PriorityTier=2")


def test_no_secret_is_sent_to_a_worker(site):
    append(site / "slurm.conf", LEAKY)
    (site / "more.conf").write_text(MORE)
    assert SECRET.encode() not in pickle.dumps(read_config(site))


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("AccountingStoragePass=hunter one", "AccountingStoragePass"),
        ("AccountingStoragePass=a hunter=b c", "AccountingStoragePass"),
        ("hunter2", "this line"),
        ("NodeName=x1 Reason=see hunter2", "Reason"),
        ("PriorityWeightAge=hunter2", "PriorityWeightAge"),
        ("PriorityType=priority/basic\\\nJobCompPass=hunter2", "PriorityType"),
        ("SchedulerParameters=token=hunter2, defer", "SchedulerParameters"),
        ("PartitionName=x Nodes=https://me:hunter2@example.org", "Nodes"),
        ("Include https://me:hunter2@example.org/a.conf", "Include"),
    ],
)
def test_an_error_gives_the_line_and_the_key_and_no_value(cli, site, line, key):
    append(site / "slurm.conf", line)
    error = cli("replay", site, "--phases=1").err
    assert "slurm.conf, line 34: " in error
    assert (key in error, SECRET in error) == (True, False)


def test_every_modelled_key_is_exported_with_its_value():
    parts = {"": SETTINGS, "nodename": NODE_KEYS, "partitionname": PARTITION_KEYS}
    for part, keys in parts.items():
        assert all(is_known(part, key) and is_known(part, SHORT_FOR.get(key, key)) for key in keys)
    options = ",".join(f"{name}=1" for name in PARAMETERS)
    assert concealed("", "SchedulerParameters", options) == (options, [])
