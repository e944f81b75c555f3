"""Stand-ins for Slurm's commands, which print a recorded site's files."""

import os
from pathlib import Path

SITES = Path(__file__).parents[2] / "suites/sites"
ALL_THE_TIME = "--since=2020-01-01"


def put_on_path(folder, monkeypatch, site=SITES / "C", **first):
    """Each command also notes its arguments in the file that is returned.

    `first` has lines of shell for some commands to run before they answer.
    """
    scripts = {
        "scontrol": f"echo 'ClusterName = fake'; echo 'SLURM_CONF  = {site}/slurm.conf'",
        "sacct": f"test $SLURM_TIME_FORMAT = %s && cat '{site}/jobs.txt'",
        "sacctmgr": f"test $2 != -P || cat '{site}'/$4*.txt",
        "sshare": f"cat '{site}/sshare.txt'",
    }
    folder.mkdir(exist_ok=True)
    for name, script in scripts.items():
        lines = "#!/bin/sh", f'echo {name} "$@" >> "{folder}/calls"', first.get(name, ""), script
        (folder / name).write_text("\n".join(lines) + "\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("SLURM_CONF", raising=False)
    monkeypatch.setattr("schedbench.slurm.export_conf.USUAL_PATHS", ())
    return folder / "calls"
