"""The command line's entry point: it finds the commands and turns mistakes into messages."""

import sys
from contextlib import redirect_stdout
from importlib import import_module
from typing import Annotated, Any, TextIO, cast

import typer

from schedbench import __version__
from schedbench.cli.interrupt import stopping_at_once
from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.storage import WriteError, writing

# Each is a module of this package with a function `command`, which imports what it needs when run.
COMMANDS = (
    "simulate", "compare", "what-if", "traces", "summary", "convert", "train",
    "place", "dispatch", "init", "stage", "record", "review",
)  # fmt: skip
EXTRA_OF_MODULE = {
    "matplotlib": "plot",
    "torch": "learn",
    "cma": "learn",
    "pytest": "study",
    "dask": "cluster",
    "distributed": "cluster",
}

_STDOUT = "the standard output"

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for name in COMMANDS:
    app.command(name)(import_module(f"schedbench.cli.{name.replace('-', '_')}").command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"schedbench {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """An exact, fast and reproducible benchmark for HPC scheduling."""


def main(arguments: list[str] | None = None) -> None:
    try:
        with stopping_at_once(), redirect_stdout(cast(TextIO, _Results())):
            app(arguments, prog_name="schedbench")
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
