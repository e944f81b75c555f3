"""Stand-ins for Slurm's commands, which print a recorded site's files."""

import os
from pathlib import Path

SITES = Path(__file__).parents[2] / "suites/sites"


def put_on_path(folder, monkeypatch, site=SITES / "C"):
    """Each command also notes its arguments in the file that is returned."""
    scripts = {
        "scontrol": f"echo 'ClusterName = fake'; echo 'SLURM_CONF  = {site}/slurm.conf'",
        "sacct": f"test $SLURM_TIME_FORMAT = %s && cat '{site}/jobs.txt'",
        "sacctmgr": f"cat '{site}'/$4*.txt",
    }
    folder.mkdir()
    for name, script in scripts.items():
        (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >> "{folder}/calls"\n{script}\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return folder / "calls"
