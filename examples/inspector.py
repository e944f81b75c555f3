"""A whole scheduler that may hold a job back, which is the idea of SchedInspector.

Jobs go by their wait over their estimate, and backfill behind the first that does not fit. But a
long job that would fill the machine waits a little, in case shorter ones come.

schedbench simulate synthetic --algorithm inspector.py:Algorithm
"""

from heapq import heapify, heappop, heappush


class Algorithm:
    def __init__(self, hold=600, long=4 * 3600):
        self.hold, self.long = hold, long
        # The waiting jobs by width and estimate, oldest first. A deep queue has few such kinds,
        # so going through them is much quicker than sorting all its jobs at every call.
        self.alike, self.waiting = {}, 0

    def decide(self, view):
        for job in view.waiting[self.waiting :]:
            self.alike.setdefault((job.width, job.estimate), []).append(job)
        self.waiting, now, shadow = len(view.waiting), view.now, None
        if not self.alike or min(self.alike)[0] > view.free:
            return
        heapify(turns := [turn(jobs, 0, now) for jobs in self.alike.values()])
        while turns:
            *_, jobs, index = heappop(turns)
            job = jobs[index]
            if job.width > view.free:
                shadow = shadow or shadow_time(view, job)
            elif shadow is None or now + job.estimate <= shadow:
                index += not self.inspect(view, job, jobs)
                if index < len(jobs):
                    heappush(turns, turn(jobs, index, now))

    def inspect(self, view, job, alike):
        """Start the job or hold it back. Returns whether it started."""
        fills_the_machine = view.free - job.width < view.procs / 10
        if fills_the_machine and job.estimate > self.long and job.wait < self.hold:
            view.wake_at(job.submit + self.hold)
            return False
        view.start(job)
        self.waiting -= 1
        alike.remove(job)
        if not alike:
            del self.alike[job.width, job.estimate]
        return True


def shadow_time(view, head):
    free = view.free
    for end, width in sorted([(job.start + job.estimate, job.width) for job in view.running]):
        free += width
        if free >= head.width:
            return end


def turn(jobs, index, now):
    job = jobs[index]
    return (job.submit - now) / job.estimate, job.position, jobs, index
