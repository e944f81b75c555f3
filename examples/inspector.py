"""A whole scheduler that may hold a job back, which is the idea of SchedInspector.

Jobs go by their wait over their estimate, and backfill behind the first that does not fit. But a
long job that would fill the machine waits a little, in case shorter ones come.

schedbench simulate synthetic --algorithm inspector.py:Algorithm
"""


class Algorithm:
    def __init__(self, hold=600, long=4 * 3600):
        self.hold, self.long = hold, long

    def decide(self, view):
        if not any(job.width <= view.free for job in view.waiting):
            return
        shadow, now = float("inf"), view.now
        for job in sorted(view.waiting, key=lambda job: (job.submit - now) / job.estimate):
            if job.width > view.free:
                shadow = shadow_time(view, job) if shadow == float("inf") else shadow
            elif now + job.estimate <= shadow:
                fills_the_machine = view.free - job.width < view.procs / 10
                if fills_the_machine and job.estimate > self.long and job.wait < self.hold:
                    view.wake_at(job.submit + self.hold)
                else:
                    view.start(job)


def shadow_time(view, head):
    free = view.free
    for end, width in sorted((job.start + job.estimate, job.width) for job in view.running):
        free += width
        if free >= head.width:
            return end
