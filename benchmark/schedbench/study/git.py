"""What git knows about a study, which may be in a subfolder of its repository."""

import os
import subprocess
from pathlib import Path

from schedbench.errors import SchedbenchError
from schedbench.study.case import Results
from schedbench.study.records import DRIFT, RECORDS, parse_results, with_drift


def commit_of(root: Path, ref: str) -> str:
    _git(root, "rev-parse", "--git-dir")
    try:
        found = _git(root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    except SchedbenchError:
        raise SchedbenchError(
            f"git knows no commit {ref!r} here. Check the name, or fetch or commit it first."
        ) from None
    return found.decode().strip()


def head_of(root: Path) -> str:
    """The commit that is checked out, or nothing where git has none."""
    try:
        return commit_of(root, "HEAD")
    except SchedbenchError:
        return ""


def results_at(root: Path, commit: str) -> Results:
    """What `latest_results` would give in a checkout of that commit."""
    return with_drift(_results_in(root, commit, RECORDS), _results_in(root, commit, DRIFT))


def can_track(path: Path) -> bool:
    """Whether the file `path` is in a repository that does not ignore it."""
    try:
        listed = _git(
            path.parent, "ls-files", "--cached", "--others", "--exclude-standard", path.name
        )
    except SchedbenchError:
        return False
    return bool(listed)


def _results_in(root: Path, commit: str, folder: str) -> Results:
    listed = _git(root, "ls-tree", "-r", "-z", "--name-only", commit, "--", folder)
    paths = [Path(os.fsdecode(path)) for path in listed.split(b"\0")]
    names = [f"{commit[:12]}:./{p.as_posix()}" for p in paths if p.match(f"{folder}/*/*.json")]
    return parse_results({name: _git(root, "cat-file", "blob", name) for name in names})


def _git(folder: Path, *arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
    except FileNotFoundError:
        raise SchedbenchError("This needs git, which is not on PATH. Install it.") from None
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise SchedbenchError(
            f"git cannot read {folder}: {reason}. Run this in a study that is kept in git."
        )
    return done.stdout
