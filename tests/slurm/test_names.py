"""What is meant for sharing names nobody."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

from schedbench import load_trace
from schedbench.reporting.names import names_among
from schedbench.slurm.names import SiteNames
from tests.slurm.fake_slurm import SITES

PEOPLE = re.compile(r"hana|cleo|finn|\b(ada|bert|dag|eva|gus)\b", re.IGNORECASE)
EVERY_FORMAT = [f"--out=shared/a.{kind}" for kind in ("md", "tex", "json", "csv", "svg")]
ONE_USER = "what-if", "site", "--phases=5", "--vary=user.hana.MaxJobs=1"


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """An account, a QOS and a partition are named after users, and limits of theirs bind."""
    monkeypatch.chdir(tmp_path)
    for path in Path(shutil.copytree(SITES / "C", "site")).iterdir():
        text = path.read_text().replace("phys", "pi_ada").replace("pgpu", "finnlab")
        text = re.sub(r"\bshort\b", "Cleo", text).replace("cpu=192", "cpu=128")
        text = text.replace("ml|gus||1||||||||", "ml|gus||1|||||9|cpu=9|1|")
        text = re.sub(r"fake\|chem\|eva.*\n", "", text)
        path.write_text(text.replace("MaxTime=15", "MaxTime=15 AllowGroups=staff,bert LLN=YES"))


def shared():
    return "".join(path.read_text() for path in Path("shared").iterdir())


@pytest.mark.parametrize(
    "command",
    [
        "replay site --phases=2",
        "what-if site --phases=5 --set=user.gus.Fairshare=2 --separately --vary=limits=200% "
        "--vary=user.hana.MaxJobs=1,0 --vary=account.PI_ADA.Fairshare=5 "
        "--vary=partition.Cleo.PriorityTier=1 --vary=partition.batch.QOS=finnlab",
        "what-if site/jobs.txt --procs=368 --vary=age=0",
    ],
)
def test_files_and_json_name_nobody_unless_asked(cli, command):
    result = cli(*command.split(), "--json", *EVERY_FORMAT)
    assert result.code == 0, result.err
    assert not PEOPLE.findall(shared() + result.out)
    assert "user 1" in Path("shared/a.md").read_text()

    assert "hana (user 1)" in cli(*command.split(), *EVERY_FORMAT).out
    assert not PEOPLE.findall(shared())

    cli(*command.split(), "--names", *EVERY_FORMAT)
    assert "hana" in Path("shared/a.md").read_text()
    assert json.loads(Path("shared/a.json").read_text())["names"]["user 1"] == "hana"


def test_users_have_the_numbers_that_convert_gives_them(cli):
    cli("replay", "site", "--phases=1", "--out=jobs.csv")
    cli("convert", "site/jobs.txt", "--procs=368", "--out=log.swf")
    log, jobs = load_trace("log.swf"), pd.read_csv("jobs.csv").set_index("job")
    ids = pd.read_csv("site/jobs.txt", sep="|").set_index("JobIDRaw").JobID[log.job_id]
    assert jobs.user[ids].tolist() == [f"user {number}" for number in log.user]
    assert {"MaxJobs of user 2", "GrpTRES cpu of account 1"} <= set(jobs.why)


def test_a_line_that_names_someone_is_whole_or_a_comment(cli):
    line = "sacctmgr modify user where name=hana account=bio cluster=fake set MaxJobs=1"
    assert f"    {line}\n" in cli(*ONE_USER).out
    _, named = json.loads(cli(*ONE_USER, "--json", "--names").out)["settings"]
    _, numbered = json.loads(cli(*ONE_USER, "--json").out)["settings"]
    assert (named["lines"], numbered["setting"]) == ([line], "user.1.MaxJobs=1")
    assert numbered["lines"][1:] == [f"# {line.replace('hana', '<user 1>')}"]


def test_a_studys_records_and_reports_name_nobody(cli):
    Path("params.yaml").write_text("format_version: 1\nsites: {replays: [site]}\n")
    assert cli("record").code == 0
    (record,) = Path("suites/recorded/sites").iterdir()
    assert "of user 2" in record.read_text()
    assert not PEOPLE.findall(record.read_text() + Path("reports/sites.md").read_text())


def test_only_what_holds_a_users_name_is_numbered():
    accounts = "canada", "ada-lab", "root", "j.doe2", "p42"
    names = names_among(dict(enumerate(["root", "ada", "j.doe", "42"], 1)), {"account": accounts})
    names = SiteNames(names.numbers)
    assert [names.of("account", each) for each in accounts] == [
        *("canada", "account 1", "root", "account 2", "p42")
    ]
    assert names.within("user.j.doe.MaxJobs=1 of user ada.") == "user.3.MaxJobs=1 of user 2."
    lines = names.in_lines(["PriorityWeightAge=42", "sacctmgr add user name=42"])
    assert lines[1:] == ["PriorityWeightAge=42", "# sacctmgr add user name=<user 4>"]
