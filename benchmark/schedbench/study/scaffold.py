"""Writing a new study from the files in template/."""

from pathlib import Path

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.storage import write_file
from schedbench.study.git import can_track

# Stored flat and with a suffix, so that git, DVC and pytest take none for this project's own.
_TEMPLATES = Path(__file__).with_name("template")
_STUDY = {
    "params.yaml": "params.yaml.in",
    "dvc.yaml": "dvc.yaml.in",
    "policies.py": "policies.py.in",
    "suites/conftest.py": "conftest.py.in",
    "suites/test_study.py": "test_study.py.in",
}
_WORKFLOW = ".github/workflows/review.yml"
_TOOL_SETTINGS = {
    ".gitignore": "gitignore.in",
    ".dvcignore": "dvcignore.in",
    ".dvc/config": "dvc-config.in",
    ".dvc/.gitignore": "dvc-gitignore.in",
    ".dvc/plots/schedulers.json": "dvc-plot.json.in",
    _WORKFLOW: "workflow.yml.in",
}
_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")


def write_study(root: Path) -> None:
    """Write a new study. Nothing is overwritten, and settings of git and DVC are kept."""
    if taken := [name for name in _STUDY if _exists(root / name)]:
        raise SchedbenchError(
            f"{root} already has {', '.join(taken)}, so nothing was written. Give another folder."
        )
    for folder in (root, root / "suites", root / ".dvc", root / ".dvc/plots", root / ".github"):
        if _exists(folder) and not folder.is_dir():
            raise SchedbenchError(f"{folder} is not a folder, so nothing was written.")
    # At the root, our settings would hide those of a project that the study is added to.
    in_project = any(_exists(root / name) for name in _PYTEST_SETTINGS)
    settings = {"suites/pytest.ini" if in_project else "pytest.ini": "pytest.ini.in"}
    for name, template in (_STUDY | _TOOL_SETTINGS | settings).items():
        content = (_TEMPLATES / template).read_text("utf-8")
        if not _exists(root / name):
            write_file(root / name, content)
        elif name == ".gitignore":
            note(f"Kept your {name}. Add to it: {' '.join(content.split())}")
    if not (can_track(root / "dvc.yaml") or _exists(root / ".dvc/config.local")):
        write_file(root / ".dvc/config.local", "[core]\n    no_scm = true\n")
        note("git does not track this folder. Once it does, delete .dvc/config.local.")
    elif not _exists(root / ".git"):
        note(
            f"For GitHub, move {_WORKFLOW} to the repository's top, and set its working-directory."
        )


def _exists(path: Path) -> bool:
    return path.exists() or path.is_symlink()
