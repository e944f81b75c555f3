import json
import os
import shlex
import subprocess
import sysconfig

import pytest

from schedbench.study.study import Study


def files_in(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_study_runs_records_and_turns_red_when_the_policy_changes(tmp_path, cli, monkeypatch):
    root = tmp_path / "our study"
    assert cli("init", root).code == 0
    monkeypatch.chdir(root)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "dvc"))

    def edit(name, old, new):
        (root / name).write_text((root / name).read_text().replace(old, new))

    def repro():
        return subprocess.run(["dvc", "repro"], capture_output=True, text=True)

    jobs = [
        f"{n} {50 * n} 0 {(run := 30 + n * 37 % 400)} {1 + n % 8} -1 -1 {1 + n % 8} {2 * run} "
        f"-1 1 {n % 5} 1 1 1 1 -1 -1"
        for n in range(1, 300)
    ]
    (root / "ours.swf").write_text("\n".join(["; MaxProcs: 16", *jobs]))
    edit("params.yaml", "- synthetic", "- ours.swf")
    first = repro()
    assert first.returncode == 0, first.stdout + first.stderr
    assert "new: ours/policies.py:score/easy" in first.stdout
    assert "policies.py:score" in (root / "reports/table.tex").read_text()
    assert "schedbench review" in (root / ".github/workflows/review.yml").read_text()
    assert cli("record").out.startswith("6 new.")

    for arguments in ([], ["."], ["-n", "2"]):
        plain = subprocess.run(["pytest", *arguments], capture_output=True, text=True)
        assert (plain.returncode, "Checked 6 recorded" in plain.stdout) == (0, True), plain.stdout

    edit("policies.py", "PATIENCE = 0.1", "PATIENCE = 100")
    changed = repro()
    assert changed.returncode != 0
    assert "Checked 6 recorded results, of which 2 failed." in changed.stdout
    assert "ours/policies.py:score/easy has changed" in changed.stdout


@pytest.mark.parametrize(("ignored", "needs_no_scm"), [("", False), ("studies/", True)])
def test_dvc_uses_git_where_git_tracks_the_study(tmp_path, cli, ignored, needs_no_scm):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / ".gitignore").write_text(ignored)
    root = tmp_path / "studies/one"
    assert cli("init", root).code == 0
    assert (root / ".dvc/config.local").exists() == needs_no_scm
    assert Study(root).params.batch.schedulers


def test_a_projects_own_pytest_settings_are_not_hidden(tmp_path, cli):
    (tmp_path / "pyproject.toml").write_text("[tool.pytest.ini_options]\n")
    assert cli("init", tmp_path).code == 0
    assert [path.parent.name for path in tmp_path.rglob("pytest.ini")] == ["suites"]


def test_nothing_is_overwritten(tmp_path, cli):
    (tmp_path / ".gitignore").write_text("mine\n")
    assert "Kept your .gitignore. Add to it: /data/" in cli("init", tmp_path).err
    assert (tmp_path / ".gitignore").read_text() == "mine\n"

    (tmp_path / "params.yaml").unlink()
    (tmp_path / "policies.py").write_text("mine")
    before = files_in(tmp_path)
    assert "already has dvc.yaml, policies.py" in cli("init", tmp_path).err
    assert "is not a folder" in cli("init", tmp_path / "policies.py").err
    assert files_in(tmp_path) == before


def test_experiments_line_up_in_the_metrics(tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / ".git/dvc"))

    def run(line):
        done = subprocess.run(shlex.split(line), capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for line in ("init", "config user.name Test", "config user.email test@example.invalid"):
        run(f"git {line}")
    assert cli("init", ".").code == cli("record").code == 0
    assert Study(tmp_path).params.batch.protocol == "blind"
    for line in ("dvc repro", "git add .", "git commit --no-gpg-sign -m Start"):
        run(line)
    policy = (tmp_path / "policies.py").read_text()
    (tmp_path / "policies.py").write_text(
        policy.replace("job, machine", "job, machine, k=0.1").replace("PATIENCE *", "k *")
    )
    run("dvc exp run -S +batch.schedulers.2.params.k=50")
    (moved,) = json.loads(run("dvc metrics diff --json")).values()
    assert moved["batch.policies.py:score, no backfill.slowdown_ratio"]["diff"]
    assert "Slowdown by week" in run("dvc plots diff HEAD --json")

    run("git checkout .")
    (tmp_path / "policies.py").write_text(policy.replace("PATIENCE = 0.1", "PATIENCE = 50"))
    assert "2 differ in this experiment" in run("dvc exp run")
    (moved,) = json.loads(run("dvc metrics diff --json")).values()
    assert moved["batch.policies.py:score + easy.max_wait_ratio"]["diff"] < 0
    assert json.loads(run("schedbench review --json"))["schedulers"][0]["before"]
