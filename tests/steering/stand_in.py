"""Slurm's commands for a cluster that is a JSON file. Each call is a line of the file `calls`."""

import json
import sys
import time
from pathlib import Path

command, *arguments = sys.argv[1:]
cluster = json.loads(Path("cluster.json").read_text())
with Path("calls").open("a") as file:
    print(json.dumps([time.monotonic(), command, *arguments]), file=file)
jobs, now = cluster["jobs"], int(time.time())
if Path("hung").exists():
    time.sleep(60)
if Path("down").exists():
    sys.exit("slurm_load_jobs error: Unable to contact slurm controller (connect failure)")


def row(job):
    began = [now - job["age"], "N/A", "N/A"]
    began[1:] = began[1:] if job["state"] == "PENDING" else [now - 1, now + 99]
    cells = (
        job["id"],
        job.get("array", job["id"]),
        job["name"],
        job["state"],
        job["user"],
        "lab",
        "main",
        *began,
    )
    return "|".join(map(str, (*cells, f"{job['minutes']}:00", job["cpus"], "cpu=1,mem=8M", "")))


def update(name, factor):
    job = next(each for each in jobs if each["name"] == name)
    if cluster.get("denied") or job.get("error"):
        sys.exit(job.get("error", f"Access/permission denied for job {name}"))
    job["factor"] = factor
    Path("next.json").write_text(json.dumps(cluster))
    Path("next.json").replace("cluster.json")


if command == "squeue":
    tasks = ({**job, "name": name} for job in jobs for name in job.get("tasks", [job["name"]]))
    print(*map(row, tasks), sep="\n")
elif command == "sprio":
    shown = (job for job in jobs if job["state"] == "PENDING" and not job.get("held"))
    print(*(f"{job['id']}|{job['factor']}|10 0 500 0 0 0 cpu=2" for job in shown), sep="\n")
elif command == "sinfo":
    print("main" if "%R" in arguments else "n1|8/0/0/8")
elif command == "sacct":
    print(*cluster.get("history", ()), sep="\n")
elif arguments == ["show", "config"]:
    print(*(f"{key} = {value}" for key, value in cluster["config"].items()), sep="\n")
else:
    _, name, factor = arguments
    update(name.removeprefix("JobId="), int(factor.removeprefix("SiteFactor=")))
