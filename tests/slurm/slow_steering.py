"""The slow Slurm, with a policy that sets SiteFactor and a predictor that sets TimeMin."""

import math
from types import SimpleNamespace

from tests.slurm.slow_slurm import SlowSlurm


class SlowSteering(SlowSlurm):
    def __init__(self, site, policy=None, predict=None, period=60):
        super().__init__(site)
        self.policy, self.predict, self.period = policy, predict, period
        self.order, self.is_planning = [], False

    def facts(self, job):
        request, wait = 60 * job.minutes, self.now - job.submit
        own = SimpleNamespace(request=request, width=job.cpus, wait=wait, estimate=request)
        if self.predict and not job.pinned_on:
            own.estimate = max(1, min(request, self.predict(own)))
        return own

    def steer(self):
        if not self.policy or self.now % self.period:
            return False
        waiting = sorted(self.queue, key=self.site.jobs.index)
        machine = SimpleNamespace(waiting=len(waiting), running=len(self.running))
        order = sorted(waiting, key=lambda job: self.policy(self.facts(job), machine))
        is_new = order != [job for job in self.order if job in waiting]
        self.order = order
        return is_new

    def place_of(self, job):
        tier, *rest = super().place_of(job)
        return tier, self.order.index(job) if job in self.order else math.inf, *rest

    def time_min(self, job):
        return 60 * math.ceil(self.facts(job).estimate / 60)

    def span(self, job):
        return self.time_min(job) if self.is_planning else 60 * job.minutes

    def expected_end(self, job):
        soft, hard = self.starts[job] + self.time_min(job), super().expected_end(job)
        return soft if self.now <= soft else min(hard, (self.now + hard) // 2)

    def backfill(self):
        self.is_planning = True
        super().backfill()
        self.is_planning = False
