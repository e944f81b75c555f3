"""The scheduling rules as plainly as they can be written. Only the formulas are shared."""

import math
from dataclasses import dataclass

from schedbench import Job, Machine, Multifactor
from schedbench.core.formulas import FORMULAS
from schedbench.kernels import draws

EXTENSIONS = [60 * m for m in (1, 5, 15, 30)] + [3600 * h for h in (1, 2, 5, 10, 20, 50, 100)]


def draw(seed, occasion, job):
    def mix(bits):
        bits %= 2**32
        for _ in range(2):
            bits = (bits >> 16 ^ bits) * 0x45D9F3B % 2**32
        return bits >> 16 ^ bits

    return mix(mix(mix(seed + 1) + occasion) + job) / 2**32


@dataclass(eq=False)
class Entry:
    index: int  # negative for a job that only warms the machine up
    submit: int
    run: int
    width: int
    need: int
    request: int
    user: int
    estimate: int = None
    start: int = None
    first_promise: int = None
    trial_start: int = None
    tried: int = 0

    @property
    def end(self):
        return self.start + self.run

    @property
    def expected_end(self):
        return self.start + self.estimate


class SlowSimulator:
    def __init__(self, trace, config, before=None):
        self.trace, self.config = trace, config.under(trace.protocol)
        self.jobs = self.entries(trace)
        self.future = list(self.jobs)
        self.queue, self.running, self.finished = [], [], []
        self.now = self.origin = self.jobs[0].submit
        self.head = None
        self.promises = {}
        self.on_trial, self.killed = [], []
        self.shadows = []  # (head, its shadow time) at every EASY pass
        if config.warm_start and before is not None:
            self.warm_up(self.entries(before))

    def entries(self, trace):
        request = trace.run if self.config.estimates == "exact" else trace.estimate
        columns = zip(trace.submit, trace.run, trace.width, request, trace.user, strict=True)
        return [
            Entry(index, submit, run, width, -(-width * trace.nodes // trace.procs), asked, user)
            for index, (submit, run, width, asked, user) in enumerate(
                map(int, row) for row in columns
            )
        ]

    def warm_up(self, earlier):
        for back, job in enumerate(reversed(earlier), 1):
            if job.need > self.free:
                break
            job.index = -back
            job.run = job.estimate = max(1, job.request)
            job.start = self.now - int(job.run * draw(self.config.seed, draws.WARM_START, back))
            self.running.append(job)

    def run(self):
        getattr(self, self.trace.protocol)()
        return [job.start for job in self.jobs]

    # The protocols

    def standard(self):
        while self.future or self.queue:
            self.advance()
            ending = [job for job in self.running if job.end == self.now]
            for job in ending:
                self.running.remove(job)
                self.finished.append(job)
            ending += self.end_trials()
            while self.future and self.future[0].submit == self.now:
                self.arrive()
            self.one_pass(bool(ending))
            if self.config.trial:
                self.begin_trials()

    blind = standard  # They differ only in how a log is cleaned.

    def sc15(self):
        while self.future or self.queue:
            self.advance()
            ending = [job for job in self.running if job.end == self.now]
            self.running = [job for job in self.running if job.expected_end != self.now]
            while self.future and self.future[0].submit == self.now:
                self.arrive()
                if self.queue[-1].need <= self.free or not self.skips_wide_arrivals():
                    self.one_pass(False)
            for job in ending:
                self.running = [other for other in self.running if other is not job]
                self.finished.append(job)
                self.one_pass(True)

    def skips_wide_arrivals(self):
        config = self.config
        order = config.policy if config.backfill_order == "priority" else config.backfill_order
        return order == "fcfs" and config.backfill != "conservative"

    def rlscheduler(self):
        while self.future or self.queue:
            if not self.queue:
                self.next_event()
                continue
            pick = self.ranked()[0]
            shadow = self.shadow(pick)[0] if pick.need > self.free else None
            while pick.need > self.free:
                for job in list(self.queue) if self.config.backfill == "shadow" else []:
                    if job.need <= self.free and self.now + job.estimate < shadow:
                        self.start(job)
                self.next_event()
            self.start(pick)

    # Events

    @property
    def free(self):
        return self.trace.nodes - sum(job.need for job in self.running)

    def advance(self):
        ends = [job.end for job in self.running] + [*map(self.trial_end, self.on_trial)]
        self.now = min(ends + [job.submit for job in self.future[:1]])
        for job in self.running:
            while job.expected_end <= self.now and job.estimate < job.run:
                longer = [
                    job.prediction + e for e in EXTENSIONS if job.prediction + e > job.estimate
                ]
                job.estimate = min([*longer, job.request])

    def next_event(self):
        first = min(self.running, key=lambda job: job.end, default=None)
        if self.future and (first is None or self.future[0].submit <= first.end):
            self.now = max(self.now, self.future[0].submit)
            self.arrive()
        else:
            self.now = max(self.now, first.end)
            self.running.remove(first)

    def arrive(self):
        job = self.future.pop(0)
        runs = [done.run for done in self.finished if done.user == job.user and done.index >= 0]
        job.estimate = job.request
        if self.config.estimates == "history" and job.user >= 0 and len(runs) >= 2:
            job.estimate = min(job.request, sum(runs[-2:]) // 2)
        job.prediction = job.estimate
        self.queue.append(job)

    def start(self, job):
        self.queue.remove(job)
        self.running.append(job)
        job.start = self.now

    # Trials

    def trial_end(self, job):
        return job.trial_start + min(job.run, self.config.trial)

    def end_trials(self):
        finished = []
        for job in sorted(self.on_trial, key=lambda job: job.index):
            if self.now == job.trial_start + job.run:
                self.on_trial.remove(job)
                self.queue.remove(job)
                self.promises.pop(job, None)
                job.start = job.trial_start
                finished.append(job)
            elif self.now == self.trial_end(job):
                self.kill(job)
        self.finished += finished
        return finished

    def kill(self, job):
        self.on_trial.remove(job)
        self.killed.append((job.index, job.trial_start, self.now))
        job.tried = self.now - job.trial_start
        if job in self.queue and job.estimate <= job.tried:
            job.estimate = job.prediction = min(2 * job.tried, job.request)

    def begin_trials(self):
        def idle():
            return self.free - sum(job.need for job in self.on_trial)

        for job in [job for job in self.on_trial if job not in self.queue]:
            self.kill(job)
        while idle() < 0:
            self.kill(self.on_trial[-1])
        for job in sorted(self.queue, key=lambda job: (job.need, -job.index)):
            if job.trial_start is None and job.need <= idle():
                job.trial_start = self.now
                self.on_trial.append(job)

    # Priority

    def ranked(self):
        return sorted(
            self.queue, key=lambda job: (job is not self.head, self.score(job), job.index)
        )

    def score(self, job):
        limit, policy, trace = self.config.starvation_limit, self.config.policy, self.trace
        if limit is not None and self.now - job.submit > limit:
            return -math.inf
        if isinstance(policy, Multifactor):
            return -self.multifactor(job, policy)

        def clock(time):
            return time if trace.protocol == "rlscheduler" else max(1, time - self.origin)

        times = clock(job.submit), self.now - job.submit, job.estimate, job.width
        ticket = draw(self.config.seed, draws.TICKETS, job.index)
        free = self.free * trace.procs // trace.nodes
        machine = Machine(clock(self.now), trace.procs, free, len(self.queue), len(self.running))
        return FORMULAS.get(policy, policy)(Job(*times, job.user, ticket, tried=job.tried), machine)

    def multifactor(self, job, weights):
        def usage(other):
            began, ended = self.now - other.start, max(0, self.now - other.end)
            if weights.half_life == 0:
                return other.need * (began - ended)
            decayed = 2 ** (-ended / weights.half_life) - 2 ** (-began / weights.half_life)
            return other.need * decayed * weights.half_life / math.log(2)

        started = [other for other in self.jobs if other.start is not None]
        charged = [other for other in started if other.start != other.trial_start]
        total = sum(map(usage, charged))
        own = sum(usage(other) for other in charged if other.user == job.user)
        users = len({other.user for other in started + self.queue})
        procs = self.trace.procs
        return int(
            weights.age * min(1, (self.now - job.submit) / weights.max_age)
            + weights.job_size
            * ((procs - job.width + 1 if weights.favor_small else job.width) / procs)
            + weights.fair_share * (2 ** (-own / total * users) if total else 1)
        )

    # Passes

    def one_pass(self, after_completion):
        if self.config.backfill == "conservative":
            return self.conservative(after_completion)
        order, self.head = self.ranked(), None
        while order and order[0].need <= self.free:
            self.start(order.pop(0))
        if order and self.config.selection == "commit":
            self.head = order[0]
        if order and self.config.backfill != "none":
            self.backfill(order[0], order[1:])

    def backfill(self, head, others):
        if self.config.reservations != 1 or self.config.horizon is not None:
            return self.backfill_with_reservations(head, others)
        shadow, extra = self.shadow(head)
        self.shadows.append((head, shadow))
        release = min(job.expected_end for job in self.running)
        for job in self.in_backfill_order(others)[: self.config.depth]:
            end = self.now + job.estimate
            in_time = {
                "easy": end <= shadow,
                "shadow": end < shadow,
                "next-release": end <= release,
            }
            if job.need > self.free:
                continue
            if in_time[self.config.backfill]:
                self.start(job)
            elif self.config.backfill == "easy" and job.need <= extra:
                extra -= job.need
                self.start(job)

    def backfill_with_reservations(self, head, others):
        wanted = math.inf if self.config.reservations == "all" else self.config.reservations
        last = math.inf if self.config.horizon is None else self.now + self.config.horizon
        reserved = {head: slot} if (slot := self.earliest(head, {})) <= last else {}
        for _ in range(len(others))[: self.config.depth]:
            reserving = len(reserved) < wanted
            job = others[0] if reserving else self.in_backfill_order(others)[0]
            others.remove(job)
            slot = self.earliest(job, reserved)
            if slot == self.now:
                self.start(job)
            elif reserving and slot <= last:
                reserved[job] = slot

    def conservative(self, after_completion):
        for job in self.queue:
            if after_completion or job not in self.promises:
                self.promises.pop(job, None)
                self.promises[job] = self.earliest(job, self.promises)
            if job.first_promise is None:
                job.first_promise = self.promises[job]
        for job in [job for job in self.queue if self.promises[job] == self.now]:
            del self.promises[job]
            self.start(job)

    def in_backfill_order(self, jobs):
        keys = {
            "priority": lambda job: 0,
            "fcfs": lambda job: job.index,
            "sjf": lambda job: job.estimate,
            "random": lambda job: draw(self.config.seed, self.now - self.origin, job.index),
        }
        return sorted(jobs, key=keys[self.config.backfill_order])

    def shadow(self, head):
        for time in sorted(job.expected_end for job in self.running):
            free = self.free + sum(job.need for job in self.running if job.expected_end <= time)
            if free >= head.need:
                return time, free - head.need

    def earliest(self, job, reserved):
        spans = [(self.now, other.expected_end, other.need) for other in self.running]
        spans += [(slot, slot + other.estimate, other.need) for other, slot in reserved.items()]

        def fits(time):
            in_use = sum(need for start, end, need in spans if start <= time < end)
            return in_use + job.need <= self.trace.nodes

        for slot in sorted({self.now, *(end for _, end, _ in spans)}):
            later = [start for start, _, _ in spans if slot < start < slot + job.estimate]
            if all(map(fits, [slot, *later])):
                return slot
