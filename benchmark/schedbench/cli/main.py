"""The command line's entry point: it finds the commands and turns mistakes into messages."""

import atexit
import gc
import pkgutil
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from typing import Annotated, Any, TextIO, cast

import typer

from schedbench import __version__
from schedbench.cli.interrupt import stopping_at_once
from schedbench.console import note, watched
from schedbench.errors import SchedbenchError
from schedbench.storage import WriteError, writing

COMMANDS = {
    "simulate": "scheduling:simulate",
    **{name: f"methods:{name}" for name in ("compare", "tune", "check")},
    **{name: f"{name}:command" for name in ("explain", "bench")},
    "what-if": "what_if:command",
    **{name: f"site:{name.replace('-', '_')}" for name in ("replay", "forecast", "export-site")},
    "steer": "steer:command",
    "train": "train:command",
    **{name: f"traces:{name}" for name in ("traces", "summary", "convert")},
    **{name: f"{name}:command" for name in ("place", "pack", "dispatch", "compile")},
    **{name: f"study:{name}" for name in ("init", "stage", "record", "review")},
}
EXTRA_OF_MODULE = {
    "matplotlib": "plot",
    "torch": "learn",
    "cma": "learn",
    "pytest": "study",
    "pyarrow": "parquet",
    "dask": "cluster",
    "distributed": "cluster",
}

_STDOUT = "the standard output"


def application(names: Iterable[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    for name in names:
        app.command(name)(pkgutil.resolve_name(f"schedbench.cli.{COMMANDS[name]}"))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"schedbench {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """An exact, fast and reproducible benchmark for HPC scheduling."""


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # Imports make many objects that last. Looking them over, as they come and again at exit,
        # would be a fifth of a short command's time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        with stopping_at_once(), watched(), redirect_stdout(cast(TextIO, _Results())):
            # Only the command that is asked for is imported, so that it starts sooner.
            asked = set((sys.argv[1:] if arguments is None else arguments)[:1])
            names = COMMANDS.keys() & asked or COMMANDS
            application(() if asked == {"--version"} else names)(arguments, prog_name="schedbench")
    except SchedbenchError as error:
        _fail(str(error))
    except WriteError as error:
        if error.filename == _STDOUT:
            sys.stdout = None  # Python would try again at exit.
        _fail(str(error))
    except ModuleNotFoundError as error:
        extra = EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        _fail(
            f"This needs {error.name}, which comes with the '{extra}' extra. "
            f"Install it from the source folder with: pip install '.[{extra}]'"
        )
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))


class _Results:
    """The standard output, named in its errors."""

    def __init__(self) -> None:
        self._stream = sys.stdout

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with writing(_STDOUT):
            count = self._stream.write(text)
            self._stream.flush()  # Left to Python's exit, a failure would be a traceback.
        return count


def _fail(message: str) -> None:
    note(f"Error: {message}")
    sys.exit(1)
