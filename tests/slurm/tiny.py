"""Sites of a few jobs, with every column that `export-site` writes."""

from schedbench import load_site, replay
from schedbench.slurm.hosts import hosts

T0 = 1_750_000_000
HEAD = "ClusterName=c\nAccountingStorageEnforce=limits\nSchedulerParameters=batch_sched_delay=0\n"
NODES = "NodeName=n[1-2] CPUs=4 RealMemory=8000\n"
PARTITION = "PartitionName=p Nodes=ALL Default=YES"


def job(at=0, wait=0, run=1000, cpus=4, on="n1", minutes=60, asked="", given=None, **more):
    """A wait of None is a job that never started, and was cancelled after `run` seconds."""
    nodes, ran = len(hosts(on)), wait is not None
    base = f"cpu={cpus},node={nodes}"
    return {
        "User": "ann", "Account": "lab", "Partition": "p", "QOS": "normal",
        "Submit": T0 + at, "Eligible": T0 + at, "Start": T0 + at + wait if ran else "None",
        "End": T0 + at + (wait or 0) + run, "ElapsedRaw": run * ran, "TimelimitRaw": minutes,
        "NCPUS": cpus, "ReqCPUS": cpus, "NNodes": nodes, "ReqNodes": nodes,
        "State": "COMPLETED" if ran else "CANCELLED by 0", "ReqTRES": f"{base},{asked}".strip(","),
        "AllocTRES": f"{base},{asked if given is None else given}".strip(",") * ran, "ReqMem": "",
        "NodeList": on if ran else "None assigned", "Constraints": "", "Reason": "None",
        "Reservation": "",
    } | more  # fmt: skip


def table(*rows):
    titles = [*dict.fromkeys(title for row in rows for title in row)]
    lines = [titles, *([row.get(title, "") for title in titles] for row in rows)]
    return "".join("|".join(map(str, line)) + "\n" for line in lines)


def reservation(start, end, nodes="n1", **more):
    times = {"TimeStart": T0 + start, "TimeEnd": T0 + end}
    return {"Name": "r", "NodeName": nodes, "Flags": "SPEC_NODES"} | times | more


def write(folder, jobs, conf="", nodes=NODES, partition="", **tables):
    """Each of the `tables` is a list of rows, or one row."""
    folder.mkdir(exist_ok=True)
    (folder / "slurm.conf").write_text(f"{HEAD}{conf}\n{nodes}\n{PARTITION} {partition}\n")
    tables["jobs"] = [{"JobID": number} | each for number, each in enumerate(jobs, 1)]
    for name, rows in tables.items():
        (folder / f"{name}.txt").write_text(table(*rows if isinstance(rows, list) else [rows]))
    return folder


def waits(folder):
    return replay(load_site(folder), phases=1).to_frame().wait.tolist()


def said(folder):
    """All that the answer says, on one line."""
    return " ".join(repr(replay(folder, phases=1)).split())
