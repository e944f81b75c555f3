"""`schedbench stage`."""

import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer


def command(
    name: Annotated[str, typer.Argument(help="The stage, as dvc.yaml calls it.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="What the stage is for.")] = None,
) -> None:
    """Run one stage of the pipeline. `dvc repro` calls this."""
    from schedbench.batch.config import check_choice
    from schedbench.study import stages
    from schedbench.study.study import Study

    check_choice("stage", name, [module.name for module in pkgutil.iter_modules(stages.__path__)])
    import_module(f"{stages.__name__}.{name}").run(Study(Path.cwd()), *arguments or ())
