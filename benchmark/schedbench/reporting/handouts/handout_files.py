"""Writing a handout to files, in the formats that their names ask for."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.reporting.figures import FORMATS, render, with_notes
from schedbench.reporting.handouts.handout import Handout, as_csv, as_json, as_latex, as_markdown
from schedbench.storage import replacing

_WRITERS: dict[str, Callable[[Handout], str]] = {".csv": as_csv, ".json": as_json, ".tex": as_latex}
SUFFIXES = (".md", *_WRITERS, *FORMATS)


def check_formats(paths: Sequence[Path]) -> None:
    """Refuse, before any work is done, a file that could not be written after it."""
    for path in paths:
        if path.suffix.lower() not in SUFFIXES:
            raise SchedbenchError(f"Cannot write {path}: end its name in {', '.join(SUFFIXES)}.")
        if path.suffix.lower() in FORMATS:
            import_module("matplotlib")


def contents_of(handout: Handout, paths: Sequence[Path]) -> dict[Path, bytes]:
    """A picture's file gets the handout's main figure. Markdown gets all of them beside it."""
    contents = {}
    for path in paths:
        suffix = path.suffix.lower()
        if suffix in FORMATS:
            contents[path] = render(with_notes(handout.figure, handout.caveats), suffix)
        elif suffix in _WRITERS:
            contents[path] = _WRITERS[suffix](handout).encode()
        else:
            contents |= _markdown_with_figures(handout, path)
    return contents


def write_together(contents: dict[Path, bytes]) -> None:
    """No file is replaced until all are ready."""
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(replacing(path)).write_bytes(content)


def _markdown_with_figures(handout: Handout, path: Path) -> dict[Path, bytes]:
    pictures = handout.pictures
    if not find_spec("matplotlib"):
        note(f"{path} gets no figures: they need matplotlib, which comes with the 'plot' extra.")
        pictures = []
    names = {each.name: f"{path.stem}-{each.name}.svg" for each in pictures}
    figures = {
        path.with_name(names[each.name]): render(with_notes(each.draw, handout.caveats))
        for each in pictures
    }
    return {path: as_markdown(handout, names).encode()} | figures
