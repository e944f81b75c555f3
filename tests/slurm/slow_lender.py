"""Preemption and dependencies written plainly, and a check of what became of each job."""

from collections import Counter
from itertools import count
from typing import NamedTuple

import numpy as np

from schedbench.slurm.folder import load_site
from schedbench.slurm.model import SiteModel
from schedbench.slurm.run import run
from tests.slurm.made_up import Job, MadeUp, Node
from tests.slurm.slow_slurm import SlowSlurm

PAUSE, REQUEUE_DELAY, LIMIT_CHECK = 40, 121, 30


class Life(NamedTuple):
    first_start: int
    end: int
    preemptions: int


def lending_site(seed, backfills):
    """An owner's partition within one that anybody may borrow. Some jobs wait for others."""
    random = np.random.RandomState(seed)

    def pick(*choices):
        return choices[random.randint(len(choices))]

    nodes, jobs, now = [Node(f"n{n}", 4) for n in range(pick(3, 6))], [], 0
    for number in range(random.randint(10, 40)):
        width, partition = pick(1, 1, 2, 3), pick("main", "main", "own")
        parents = sorted({*random.randint(1, number + 1, 2).tolist()}) if number else []
        after = (pick("afterany", "after"), *parents) if parents and pick(0, 0, 1) else ()
        run_time, cpus = random.randint(1, 400), width * pick(1, 2, 4)
        jobs.append(Job(now, run_time, cpus, width, 10, partition=partition, after=after))
        now += pick(0, 3, 40, 100)
    partitions = {"main": (nodes, 1), "own": (nodes[-3:], 2)}
    site = MadeUp(nodes, jobs, partitions, {"batch_sched_delay": 0}, grace=pick(0, 45))
    site.mode, site.exempt = pick("REQUEUE", "CANCEL", "SUSPEND"), pick(0, 60)
    site.conf = f"PreemptType=preempt/partition_prio PreemptMode={site.mode}"
    site.conf += ",GANG" * (site.mode == "SUSPEND") + f" PreemptExemptTime=0:{site.exempt}"
    site.conf += " SchedulerType=sched/builtin" * (not backfills)
    return site


def lives_in(folder):
    site = load_site(folder)
    lives = run(SiteModel(site.config, site.jobs)).site.lives
    return [Life(*each) for each in lives[[*Life._fields]].tolist()]


def check_lives(site, lives):
    """Owners are left alone, nobody loses more than the mode says, and children follow parents."""
    for job, life in zip(site.jobs, lives, strict=True):
        took = life.end - life.first_start
        assert life.first_start >= job.submit
        for parent in (lives[number - 1] for number in job.after[1:]):
            assert life.first_start >= (parent.first_start if "after" in job.after else parent.end)
        if job.partition == "own" or not life.preemptions:
            assert (took, life.preemptions) == (job.run, 0)
        elif site.mode == "CANCEL":
            assert site.exempt + site.grace <= took < job.run
        elif site.mode == "REQUEUE":
            assert took >= job.run + life.preemptions * (site.exempt + site.grace + REQUEUE_DELAY)
        else:
            assert took >= job.run


class SlowLender(SlowSlurm):
    """The main scheduler alone, in order of tier and submission."""

    def run(self):
        jobs, self.first, self.last, self.due = self.site.jobs, {}, {}, {}
        self.submitted, self.pause = {job: job.submit for job in jobs}, Counter()
        self.asleep, self.doomed, self.preemptions, self.outside = {}, set(), Counter(), {*jobs}
        for self.now in count():
            if len(self.last) == len(jobs):
                return [Life(self.first[j], self.last[j], self.preemptions[j]) for j in jobs]
            is_due = self.now % 60 == 0
            while self.take_events() or is_due:  # A start can let a child in at once.
                self.queue.sort(key=self.place_of)
                self.main_pass(None)
                self.wake()
                is_due = False

    def place_of(self, job):
        return job.partition != "own", self.submitted[job], self.site.jobs.index(job)

    def take_events(self):
        ended = [j for j in self.running if self.due[j] == self.now and j not in self.asleep]
        for job in ended:
            del self.running[job]
            self.preemptions[job] += job in self.doomed
            if job in self.doomed and self.site.mode == "REQUEUE":
                self.submitted[job] = self.now
                self.outside.add(job)
            else:
                self.last[job] = self.now
            self.doomed.discard(job)
        arrived = [job for job in self.outside if self.is_eligible(job)]
        self.queue, self.outside = self.queue + arrived, self.outside - {*arrived}
        return bool(ended or arrived)

    def is_eligible(self, job):
        met = self.first if "after" in job.after else self.last
        parents = [self.site.jobs[number - 1] for number in job.after[1:]]
        delay = REQUEUE_DELAY if job in self.first else 0
        return self.now >= self.submitted[job] + delay and all(each in met for each in parents)

    def start(self, job, shares):
        super().start(job, shares)
        self.first.setdefault(job, self.now)
        self.due[job] = self.now + job.run

    def make_room(self, job):
        if job.partition != "own" or self.now < self.pause[job]:
            return None
        exempt = self.site.exempt * (self.site.mode != "SUSPEND")
        own = {node.name for node in self.site.partitions["own"][0]}
        order = [
            other
            for other in self.site.jobs
            if other.partition == "main" and own & {*self.running.get(other, ())}
            if self.now >= self.starts[other] + exempt
        ]
        order.sort(key=lambda other: 0 if other in self.asleep else other.nodes)
        for _ in range(3):
            gone, shares = self.fewest_to_go(job, order)
            if not shares:
                return None
            held = {other: len(shares.keys() & self.running[other]) for other in gone}
            order[: len(gone)] = [gone[-1], *sorted(gone[:-1], key=lambda other: -held[other])]
        for victim in (other for other in order[: len(gone)] if held[other]):
            self.give_way(victim)
        if self.site.mode == "SUSPEND":
            return shares
        self.pause[job] = self.now + PAUSE
        return None

    def fewest_to_go(self, job, order):
        running, gone, shares = self.running, [], None
        while not shares and len(gone) < len(order):
            gone = order[: len(gone) + 1]
            self.running = {other: own for other, own in running.items() if other not in gone}
            shares = self.choose(job, self.now)
        self.running = running
        return gone, shares

    def give_way(self, job):
        end = self.now + self.site.grace
        end += -end % LIMIT_CHECK if self.site.grace else 0
        if self.site.mode == "SUSPEND":
            self.preemptions[job] += job not in self.asleep
            self.asleep.setdefault(job, self.now)
        elif job not in self.doomed and end < self.due[job]:
            self.doomed.add(job)
            self.due[job] = end

    def wake(self):
        for job, since in [*self.asleep.items()]:
            awake = [own for other, own in self.running.items() if other not in self.asleep]
            used = sum(map(Counter, [*awake, self.running[job]]), Counter())
            if all(used[node.name] <= node.cpus for node in self.nodes):
                del self.asleep[job]
                self.due[job] += self.now - since
