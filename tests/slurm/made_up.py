"""Small made-up sites, described plainly and then written out as Slurm would export them."""

from dataclasses import dataclass, field

import numpy as np

from schedbench.slurm.folder import load_site
from schedbench.slurm.model import SiteModel
from schedbench.slurm.run import run

EPOCH = 1_700_000_000
AT_ONCE = "batch_sched_delay=0,bf_interval=1,bf_resolution=1"
HEADER = (
    "JobID|User|Account|Partition|QOS|Submit|Start|End|TimelimitRaw|NCPUS|ReqCPUS|NNodes|ReqNodes|"
    "ReqTRES|NodeList|Constraints|State"
)


@dataclass(eq=False)
class Node:
    name: str
    cpus: int
    memory: int = 1000
    gpus: int = 0  # of the type big
    feature: str = "plain"
    weight: int = 1
    small_gpus: int = 0


@dataclass(eq=False)
class Job:
    submit: int
    run: int  # or, if `cancelled`, how long it waited
    cpus: int = 1
    nodes: int = 1  # 0 if it may spread
    minutes: int = 60
    memory: int = 0  # for each CPU
    gpus: int = 0  # for each node
    user: str = "ann"
    partition: str = "main"
    qos: str = "normal"
    feature: str = ""
    exclusive: bool = False
    cancelled: bool = False
    more_gpus: int = 0  # on any of its nodes
    gpu_type: str = ""
    pinned_on: str = ""  # It was running there before the window, which begins at 0.
    after: tuple = ()  # the kind of a dependency, and the numbers of its parents

    @property
    def account(self):
        return "lab" if self.user < "c" else "shop"

    def line(self, number):
        submit = EPOCH + self.submit
        start, state = ("None", "CANCELLED") if self.cancelled else (submit, "COMPLETED")
        gpus = f"gres/gpu:{self.gpu_type}".rstrip(":"), self.gpus * self.nodes + self.more_gpus
        asked = f"cpu={self.cpus},mem={self.cpus * self.memory}M,{gpus[0]}={gpus[1]}"
        times = submit, start, submit + self.run, self.minutes
        sizes = self.cpus + self.exclusive, self.cpus, self.nodes or 2, self.nodes or 1
        names = number, self.user, self.account, self.partition, self.qos
        rest = asked, self.pinned_on, self.feature, state
        return "|".join(map(str, (*names, *times, *sizes, *rest)))


@dataclass
class MadeUp:
    nodes: list
    jobs: list
    partitions: dict = None  # by name: its nodes and its tier
    parameters: dict = field(default_factory=dict)
    weights: dict = field(default_factory=dict)
    limits: dict = field(default_factory=dict)  # user_jobs, user_cpus and lab_cpus
    reserved: list = field(default_factory=list)  # node, start and end
    cores: list = field(default_factory=list)  # node, start, end and the CPUs that are reserved
    down: list = field(default_factory=list)
    conf: str = ""
    grace: int = 0

    def __post_init__(self):
        self.partitions = self.partitions or {"main": (self.nodes, 1)}

    def write(self, folder):
        conf = ["AccountingStorageEnforce=limits", "PriorityCalcPeriod=1", "PriorityMaxAge=30"]
        conf += [
            "PriorityDecayHalfLife=20",
            *(f"PriorityWeight{k}={v}" for k, v in self.weights.items()),
        ]
        conf += [f"SchedulerParameters={','.join(f'{k}={v}' for k, v in self.parameters.items())}"]
        conf += [
            f"NodeName={n.name} CPUs={n.cpus} RealMemory={n.memory} "
            f"Gres=gpu:big:{n.gpus},gpu:small:{n.small_gpus} Features={n.feature} Weight={n.weight}"
            for n in self.nodes
        ]
        conf += [
            f"PartitionName={name} Nodes={','.join(n.name for n in nodes)} PriorityTier={tier} "
            f"GraceTime={self.grace}"
            for name, (nodes, tier) in self.partitions.items()
        ]
        user, lab = (
            f"cpu={self.limits[k]}" if k in self.limits else "" for k in ("user_cpus", "lab_cpus")
        )

        def times(rows, name):
            return [
                f"{name}|{node.name}|{EPOCH + start}|{EPOCH + end}" for node, start, end in rows
            ]

        users = ["lab|ann|1|", "lab|bob|2|", "shop|cy|1|", "shop|di|1|"]
        files = {
            "slurm.conf": [*conf, self.conf],
            "jobs.txt": [HEADER, *(job.line(number) for number, job in enumerate(self.jobs, 1))],
            "qos.txt": [
                "Name|MaxJobsPU|MaxTRESPU",
                f"normal|{self.limits.get('user_jobs', '')}|{user}",
            ],
            "assoc.txt": ["Account|User|Share|GrpTRES", f"lab||3|{lab}", "shop||1|", *users],
            "reservations.txt": [
                "Name|NodeName|TimeStart|TimeEnd|TRES",
                *(f"{line}|" for line in times(self.reserved, "upkeep")),
                *(f"{times([each], 'cores')[0]}|cpu={cpus}" for *each, cpus in self.cores),
            ],
            "events.txt": ["State|NodeName|TimeStart|TimeEnd", *times(self.down, "DRAIN")],
        }
        if any(job.after for job in self.jobs):
            lines = ["SubmitLine", *(f"sbatch -d {':'.join(map(str, j.after))}" for j in self.jobs)]
            files["jobs.txt"] = map("|".join, zip(files["jobs.txt"], lines, strict=True))
        folder.mkdir(exist_ok=True)
        (folder / "window.txt").unlink(missing_ok=True)
        if any(job.pinned_on for job in self.jobs):
            files["window.txt"] = ["Start|End", f"{EPOCH}|{EPOCH + 10**6}"]
        for name, lines in files.items():
            (folder / name).write_text("\n".join(lines) + "\n")
        return folder


def replayed(folder, *arguments):
    """For each job that ran: its start, and its CPUs on each node."""
    site = load_site(folder)
    model = SiteModel(site.config, site.jobs)
    state = run(model, *arguments).site
    return [
        (
            int(job["start"]) + model.origin - model.opening,
            {model.hardware.names[node]: cpus for node, cpus, _ in shares.tolist()},
        )
        for job in state.jobs[site.jobs.ran]
        for shares in [state.shares[job["first_share"] :][: job["shares"]]]
    ]


def busy_site(seed):
    """With a little of everything. Each user keeps to one shape of job, so it can be inferred."""
    random = np.random.RandomState(seed)

    def pick(*choices):
        return choices[random.randint(len(choices))]

    small = [Node(f"a{n}", 4) for n in range(1, pick(4, 5, 36))]
    large = [Node(f"b{n}", 8, 4000, 2, "big", pick(1, 5), pick(0, 1, 3)) for n in (1, 2, 3)]
    partitions = {"main": (small + large, 1), "side": (small[-2:] + large, pick(1, 2))}
    jobs, now = [], 0
    for node in (small + large)[:: pick(2, 3)] * pick(0, 1):
        early = random.randint(1, 60)
        run_time, minutes = early + random.randint(1, 400), pick(1, 10)
        jobs.append(
            Job(-early, run_time, pick(1, 4), minutes=minutes, user="di", pinned_on=node.name)
        )
    jobs.sort(key=lambda job: job.submit)
    for _ in range(random.randint(5, 45)):
        user, nodes = pick("ann", "bob", "cy", "di"), pick(1, 1, 2, 3)
        shape = {
            "ann": {
                "nodes": 0,
                "cpus": random.randint(2, min(4 * len(small), 100)),
                "memory": pick(0, 200),
            },
            "bob": {"nodes": nodes, "cpus": nodes * pick(1, 2), "exclusive": True},
            "cy": {
                "nodes": min(nodes, 2),
                "cpus": pick(2, 5, 8),
                **pick({"gpus": pick(1, 2)}, {"gpus": 1, "more_gpus": int(nodes > 1)}),
                "gpu_type": pick("", "big"),
                "partition": "side",
            },
            "di": {
                "cpus": pick(1, 3, 4),
                "memory": pick(100, 900),
                "feature": pick("", "big", "big|plain"),
            },
        }[user]
        minutes, cancelled = (
            pick(1, 2, 10, 30),
            now > 0 and user != "ann" and user != "bob" and pick(0, 0, 0, 1),
        )
        for _ in range(pick(1, 1, 3)):
            run_time = random.randint(1, 60 * minutes + 20)
            jobs.append(
                Job(now, run_time, minutes=minutes, user=user, cancelled=cancelled, **shape)
            )
        now += pick(0, 2, 20, 100)
    options = {
        "bf_interval": pick(1, 30), "bf_resolution": pick(1, 60), "bf_window": pick(5, 1440),
        "bf_max_job_test": pick(4, 500), "bf_node_space_size": 1000,
        "bf_max_job_user": pick(2, 100),
        "default_queue_depth": pick(2, 100), "batch_sched_delay": pick(0, 3),
    }  # fmt: skip
    limits = {"user_jobs": pick(2, 4), "user_cpus": 100 + pick(0, 20), "lab_cpus": pick(100, 104)}
    if len(small) < 10:
        limits |= {"user_cpus": pick(24, 30), "lab_cpus": pick(24, 32)}
    return MadeUp(
        *(small + large, jobs, partitions, options),
        weights={name: pick(0, 1000, 7000) for name in ("Age", "JobSize", "Fairshare")},
        limits={name: most for name, most in limits.items() if pick(0, 1)},
        reserved=[(node, 500, 900) for node in small[: pick(0, 2)]],
        cores=[
            (node, pick(0, 300), 800, pick(1, 3)) for node in (small[-1], large[1])[: pick(0, 2)]
        ],
        down=[(node, 100, 400) for node in large[: pick(0, 1)]],
    )
