"""A large site to time replays on: 1,000 nodes of three kinds, with limits and a tree of shares."""

import numpy as np

CONF = """ClusterName=large
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageEnforce=limits
SchedulerParameters=bf_window=2880
PriorityWeightAge=1000
PriorityWeightJobSize=2000
PriorityWeightFairshare=10000
NodeName=c[1-800] CPUs=64 RealMemory=256000
NodeName=m[1-100] CPUs=64 RealMemory=1024000 Weight=5
NodeName=g[1-100] CPUs=32 RealMemory=256000 Gres=gpu:4
PartitionName=cpu Nodes=c[1-800],m[1-100] Default=YES
PartitionName=gpu Nodes=g[1-100]
"""
QOS = "Name|MaxJobsPU|MaxTRESPU\nnormal|200|cpu=16384,gres/gpu=64\n"
USERS, ACCOUNTS, NEW_YEAR = 300, 30, 1_735_689_600


def write_site(folder, jobs, load=0.9, seed=0):
    """Both partitions get that load: one of its CPUs, and the other of its GPUs."""
    random = np.random.RandomState(seed)
    run = np.exp(random.uniform(np.log(60), np.log(86_400), jobs)).astype(int)
    minutes = np.minimum(np.ceil(run * random.uniform(1.1, 4, jobs) / 1800) * 30, 2880).astype(int)
    kind = random.choice(3, jobs, p=[0.6, 0.25, 0.15])  # part of a node, whole nodes, or GPUs
    nodes = np.where(
        kind == 1, 2 ** random.choice(8, jobs, p=np.array([30, 25, 18, 12, 8, 4, 2, 1]) / 100), 1
    )
    gpus = np.where(kind == 2, random.choice([1, 1, 2, 4], jobs), 0)
    cpus = np.choose(kind, [2 ** random.randint(0, 6, jobs), 64 * nodes, 8 * gpus])
    memory = cpus * np.where(
        kind == 0, random.choice([1000, 2000, 4000, 12_000], jobs, p=[0.3, 0.4, 0.25, 0.05]), 2000
    )
    span = np.sum((run * cpus)[kind < 2]) / (900 * 64 * load)
    run = np.where(kind == 2, run * span * 400 * load / np.sum(run * gpus), run).astype(int) + 1
    minutes = np.maximum(minutes, run // 60 + 1)
    submit = NEW_YEAR + np.sort(random.uniform(0, span, jobs)).astype(int)
    user = (USERS * random.rand(jobs) ** 2).astype(int)
    lines = [
        "JobID|User|Account|Partition|Submit|Start|ElapsedRaw|TimelimitRaw|NCPUS|NNodes|ReqTRES"
    ]
    for job, (who, *times, width, count, size, gpu) in enumerate(
        np.column_stack([user, submit, submit, run, minutes, cpus, nodes, memory, gpus]).tolist(), 1
    ):
        asked = f"cpu={width},mem={size}M" + f",gres/gpu={gpu}" * bool(gpu)
        names = [job, f"u{who}", f"a{who % ACCOUNTS}", "gpu" if gpu else "cpu"]
        lines.append("|".join(map(str, [*names, *times, width, count, asked])))
    folder.mkdir(parents=True)
    for name, text in {"slurm.conf": CONF, "qos.txt": QOS, "jobs.txt": "\n".join(lines)}.items():
        (folder / name).write_text(text)
    return folder


def write_queue(folder, waiting):
    """The site as it stands at its last arrival, with copies of its latest jobs still waiting."""
    path = write_site(folder, 50_000) / "jobs.txt"
    header, *lines = path.read_text().splitlines()
    rows = [line.split("|") for line in lines]
    now = int(rows[-1][4])
    for row in rows:
        start, run = int(row[5]), int(row[6])
        row[6:7] = str(min(run, now - start)), str(start + run) if start + run < now else "Unknown"
    rows += [
        [str(job), *row[1:5], "Unknown", "0", "Unknown", *row[8:]]
        for job, row in enumerate(rows[-waiting:], len(rows) + 1)
    ]
    header = header.replace("ElapsedRaw", "ElapsedRaw|End")
    path.write_text("\n".join([header, *map("|".join, rows)]))
    return folder
