"""Slurm's rules written plainly, second by second, and a check of any schedule."""

import math
from collections import Counter
from itertools import count

SHARES = {"lab": (3, {"ann": 1, "bob": 2}), "shop": (1, {"cy": 1, "di": 1})}


def breaks_a_limit(site, job, cpus, running):
    """`running` holds each running job's CPUs on each node."""
    own = [sum(shares.values()) for other, shares in running.items() if other.user == job.user]
    lab = [sum(shares.values()) for other, shares in running.items() if other.account == "lab"]
    most = {"user_jobs": math.inf, "user_cpus": math.inf, "lab_cpus": math.inf} | site.limits
    return (
        len(own) >= most["user_jobs"]
        or sum(own) + cpus > most["user_cpus"]
        or (job.account == "lab" and sum(lab) + cpus > most["lab_cpus"])
    )


def suits(site, job, node):
    return node in site.partitions[job.partition][0] and (
        job.feature != "big" or node.feature == "big"
    )


def reserved_cores(site, node, time, end):
    return sum(cpus for n, a, b, cpus in site.cores if n is node and a < end and time < b)


def check(site, results):
    """No node is overfilled or taken while it is away, and no limit is broken."""
    nodes, ran = {node.name: node for node in site.nodes}, [j for j in site.jobs if not j.cancelled]
    running, ends, due = {}, {}, {}
    for job, (start, shares) in sorted(zip(ran, results, strict=True), key=lambda each: each[1][0]):
        running = {other: own for other, own in running.items() if ends[other] > start}
        due[job] = start + 60 * job.minutes
        assert start >= job.submit
        assert job.pinned_on or not breaks_a_limit(site, job, sum(shares.values()), running)
        if job.pinned_on:
            assert (start, [*shares]) == (job.submit, [job.pinned_on])
            running[job], ends[job] = shares, start + job.run
            continue
        assert len(shares) == (job.nodes or len(shares))
        assert sum(shares.values()) >= job.cpus
        running[job], ends[job] = shares, start + job.run
        for node in map(nodes.get, shares):
            here = {other: own[node.name] for other, own in running.items() if node.name in own}
            assert suits(site, job, node)
            assert sum(here.values()) <= node.cpus
            for _, begin, end, cpus in (each for each in site.cores if each[0] is node):
                within = {o: c for o, c in here.items() if due[o] > begin and not o.pinned_on}
                assert start >= end or job not in within or sum(within.values()) <= node.cpus - cpus
            assert sum(other.memory * cpus for other, cpus in here.items()) <= node.memory
            assert sum(other.gpus for other in here) <= node.gpus + node.small_gpus
            assert sum(other.gpus for other in here if other.gpu_type) <= node.gpus
            assert len(here) == 1 or not any(other.exclusive for other in here)
            assert not any(n is node and a <= start < b for n, a, b in site.down)
            assert not any(
                n is node and a - 60 * job.minutes < start < b for n, a, b in site.reserved
            )


class SlowSlurm:
    def __init__(self, site):
        self.site, self.option = site, site.parameters
        self.nodes = sorted(site.nodes, key=lambda node: node.weight)
        self.queue, self.running, self.starts, self.shares = [], {}, {}, {}
        self.usage, self.fresh, self.priority = Counter(), Counter(), {}
        self.claims, self.withdrawn = [], set()
        self.gpus = {}  # by job and node: the big ones and the small ones
        for job in (each for each in site.jobs if each.pinned_on):
            self.running[job] = self.shares[job] = {job.pinned_on: job.cpus}
            self.starts[job], self.gpus[job] = job.submit, {job.pinned_on: (0, 0)}
            self.usage[job.user] += job.cpus * 1200 / math.log(2) * (1 - 2 ** (job.submit / 1200))

    def run(self):
        future, next_cycle, poll, last_poll, changed = (
            [j for j in self.site.jobs if not j.pinned_on],
            0,
            None,
            -99,
            bool(self.running),
        )
        edges = {time for _, *times in self.site.down for time in times} | {
            each[2] for each in self.site.reserved + self.site.cores
        }
        for self.now in count():
            if not (future or self.queue):
                return [
                    (self.starts[job], self.shares[job])
                    for job in self.site.jobs
                    if job in self.starts
                ]
            if self.now % 60 == 0:
                changed |= self.recalculate()
            ended = [job for job in self.running if self.starts[job] + job.run == self.now]
            ended += [
                job for job in self.site.jobs if job.cancelled and job.submit + job.run == self.now
            ]
            self.running = {job: shares for job, shares in self.running.items() if job not in ended}
            self.queue = [job for job in self.queue if job not in ended]
            while future and future[0].submit == self.now:
                self.queue.append(job := future.pop(0))
                self.priority[job] = self.priority_of(job)
                poll, changed = max(self.now, last_poll + self.option["batch_sched_delay"]), True
            if self.steer():
                poll, changed = max(self.now, last_poll + self.option["batch_sched_delay"]), True
            self.queue.sort(key=self.place_of)
            depth = self.option["default_queue_depth"] + 1 if ended or poll == self.now else 0
            last_poll = self.now if poll == self.now else last_poll
            changed |= bool(ended) or self.now in edges
            before = len(self.starts)
            self.main_pass(None if self.now % 60 == 0 else depth)
            if (changed or len(self.starts) > before) and self.now >= next_cycle:
                changed, next_cycle, before = (
                    False,
                    self.now + self.option["bf_interval"],
                    len(self.starts),
                )
                self.backfill()
            changed |= len(self.starts) > before
            for job, shares in self.running.items():
                self.fresh[job.user] += sum(shares.values())

    # Priority

    def steer(self):
        """Nothing updates a job here. See slow_steering.py."""

    def recalculate(self):
        for user in {*self.usage, *self.fresh}:
            self.usage[user] = self.usage[user] * 0.5 ** (1 / 20) + self.fresh.pop(user, 0)
        self.priority = {job: self.priority_of(job) for job in self.queue}
        return bool(self.queue and self.site.weights["Age"] + self.site.weights["Fairshare"])

    def fair_share(self, user):
        def standing(share, shares, used, all_used):
            return share / shares / (used / all_used) if used else math.inf

        used = {name: sum(self.usage[u] for u in users) for name, (_, users) in SHARES.items()}
        keys = {
            name: (
                standing(share, 4, used[account], sum(used.values())),
                standing(own, sum(users.values()), self.usage[name], used[account]),
            )
            for account, (share, users) in SHARES.items()
            for name, own in users.items()
        }
        return sum(key <= keys[user] for key in keys.values()) / len(keys)

    def priority_of(self, job):
        weights, cpus = self.site.weights, sum(node.cpus for node in self.nodes)
        size = (max(job.nodes, 1) / len(self.nodes) + job.cpus / cpus) / 2
        age = min(1, (self.now - job.submit) / 1800)
        total = weights["JobSize"] * size + weights["Age"] * age
        return max(1, int(total + weights["Fairshare"] * self.fair_share(job.user)))

    def place_of(self, job):
        return (
            -self.site.partitions[job.partition][1],
            -self.priority[job],
            self.site.jobs.index(job),
        )

    # Nodes

    def span(self, job):
        return 60 * job.minutes

    def expected_end(self, job):
        return self.starts[job] + 60 * job.minutes

    def is_open(self, job, node, time):
        end = time + self.span(job)
        return (
            suits(self.site, job, node)
            and node not in self.withdrawn
            and not any(n is node and a <= self.now < b for n, a, b in self.site.down)
            and not any(n is node and a < end and time < b for n, a, b in self.site.reserved)
            and not any(name == node.name and a <= end and time < b for name, a, b in self.claims)
        )

    def choose(self, job, time, empty=False):
        staying = [
            j
            for j in self.running
            if not empty and (time == self.now or self.expected_end(j) > time)
        ]
        offers = {}  # by node: CPUs, big GPUs and small GPUs
        for node in (each for each in self.nodes if self.is_open(job, each, time)):
            here = {o: self.running[o][node.name] for o in staying if node.name in self.running[o]}
            memory = node.memory - sum(other.memory * cpus for other, cpus in here.items())
            cpus = (
                node.cpus
                - sum(here.values())
                - reserved_cores(self.site, node, time, time + self.span(job))
            )
            if job.exclusive and cpus < node.cpus:
                continue
            cpus = min(cpus, memory // job.memory if job.memory else 99)
            big = node.gpus - sum(self.gpus[other][node.name][0] for other in here)
            small = node.small_gpus - sum(self.gpus[other][node.name][1] for other in here)
            small *= not job.gpu_type
            if (
                cpus >= (math.ceil(job.cpus / job.nodes) if job.nodes else 1)
                and big + small >= job.gpus
            ):
                offers[node] = cpus, big, small
            if len(offers) > job.nodes > 0:
                del offers[min(reversed(offers), key=lambda n: sum(offers[n][1:]))]
            enough = (
                len(offers) == job.nodes
                if job.nodes
                else sum(o[0] for o in offers.values()) >= job.cpus
            )
            if (
                enough
                and sum(b + s for _, b, s in offers.values())
                >= job.gpus * job.nodes + job.more_gpus
            ):
                return self.share_out(job, offers)
        return None

    def share_out(self, job, offers):
        shares, left, more = {}, job.cpus, job.more_gpus
        self.gpus[job] = {}
        for node, (cpus, big, small) in offers.items():
            taken = math.ceil(left / (job.nodes - len(shares))) if job.nodes else min(cpus, left)
            shares[node.name], left = node.cpus if job.exclusive else taken, left - taken
            gpus = min(big + small, job.gpus + more)
            more -= gpus - job.gpus
            self.gpus[job][node.name] = (
                (big, small) if job.exclusive else (min(big, gpus), max(0, gpus - big))
            )
        return shares

    def is_limited(self, job, shares=None):
        return breaks_a_limit(
            self.site, job, sum(shares.values()) if shares else job.cpus, self.running
        )

    def start(self, job, shares):
        self.queue.remove(job)
        if not job.cancelled:
            self.starts[job], self.running[job], self.shares[job] = self.now, shares, shares

    def make_room(self, job):
        """Nobody is preempted here. See slow_lender.py."""

    # The two schedulers

    def main_pass(self, depth):
        blocked = set()
        for job in self.queue[:depth]:
            if job.partition in blocked or self.is_limited(job):
                continue
            own = self.site.partitions[job.partition][0]
            down = {node for node, a, b in self.site.down if a <= self.now < b}
            if shares := self.choose(job, self.now) or self.make_room(job):
                if not self.is_limited(job, shares):
                    self.start(job, shares)
            elif self.choose(job, self.now, True) or len({*own} - down - self.withdrawn) < max(
                1, job.nodes
            ):
                blocked.add(job.partition)
                self.withdrawn |= set(own)
        self.withdrawn = set()

    def backfill(self):
        tested, step = [], self.option["bf_resolution"]
        for job in self.queue:
            if sum(other.user == job.user for other in tested) < self.option["bf_max_job_user"]:
                tested += [] if self.is_limited(job) else [job]
        for job in tested[: self.option["bf_max_job_test"]]:
            if self.is_limited(job) or (time := self.earliest(job, self.now)) is None:
                continue
            if time > self.now:
                time = self.earliest(job, self.end_of_batch(job, time))
            if time is None or self.is_limited(job, shares := self.choose(job, time)):
                continue
            start, end = (
                t - (t - self.site.jobs[0].submit) % step for t in (time, time + self.span(job))
            )
            if time == self.now:
                self.start(job, shares)
            elif start < end:
                self.claims += [(name, start, end) for name in shares]
        self.claims = []

    def earliest(self, job, first):
        times = {first, self.now + 1, *map(self.expected_end, self.running)}
        times |= {each[2] for each in self.claims + self.site.reserved + self.site.cores}
        within = sorted(
            time for time in times if first <= time <= self.now + 60 * self.option["bf_window"]
        )
        return next((time for time in within if self.choose(job, time)), None)

    def end_of_batch(self, job, time):
        names = {node.name for node in self.nodes if self.is_open(job, node, time)}
        ends = sorted(
            self.expected_end(other) for other in self.running if names & {*self.running[other]}
        )
        span = 30
        while ends and ends[0] <= time:
            if ends[0] + span >= time:
                return max(time, *(end for end in ends if end <= ends[0] + span))
            ends, span = [end for end in ends if end > ends[0] + span], 2 * span
        return time
