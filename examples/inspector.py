"""A whole scheduler that may hold a job back, which is the idea of SchedInspector.

A long job that would fill the machine waits a little, in case shorter ones come.

schedbench simulate synthetic --algorithm inspector.py:Algorithm
"""


class Algorithm:
    def __init__(self, hold=600, long=4 * 3600):
        self.hold, self.long = hold, long

    def decide(self, view):
        if not any(job.width <= view.free for job in view.waiting):
            return
        for job in view.rollout(policy="wfp3", backfill="easy").starts_now:
            fills_the_machine = view.free - job.width < view.procs / 10
            if fills_the_machine and job.estimate > self.long and job.wait < self.hold:
                view.wake_at(job.submit + self.hold)
            else:
                view.start(job)
