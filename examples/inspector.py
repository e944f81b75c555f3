"""A whole scheduler that may hold a job back, which is the idea of SchedInspector.

Jobs go by their wait over their estimate, and backfill behind the first that does not fit. But a
long job that would fill the machine waits a little, in case shorter ones come.

schedbench simulate synthetic --algorithm inspector.py:Algorithm
"""

from bisect import bisect_left, insort
from heapq import heapify, heappop, heappush


class Algorithm:
    def __init__(self, hold=600, long=4 * 3600):
        self.hold, self.long = hold, long
        # The waiting jobs by width and estimate, oldest first. A deep queue has few such kinds,
        # so going through them is much quicker than sorting all its jobs at every call.
        self.alike, self.kind_of = {}, {}
        self.ends, self.end_of = [], {}  # when the running jobs should end, soonest first

    def decide(self, view):
        self.catch_up(view)
        if not self.alike or min(self.alike)[0] > view.free:
            return
        now, shadow = view.now, None
        heapify(turns := [turn(jobs, 0, now) for jobs in self.alike.values()])
        while turns:
            *_, job, index = heappop(turns)
            if job.width <= view.free:
                jobs = self.alike[self.kind_of[job]]
                index += not self.inspect(view, job)
                if index < len(jobs):
                    heappush(turns, turn(jobs, index, now))
            elif shadow is None:
                shadow = self.shadow_time(view.free, job)
                heapify(turns := [each for each in turns if now + each[2].estimate <= shadow])

    def catch_up(self, view):
        for job in view.finished:
            if job in self.end_of:
                del self.ends[bisect_left(self.ends, self.end_of.pop(job))]
            elif job in self.kind_of:  # It finished in a trial run.
                self.leave(job)
        for job in view.waiting[len(self.kind_of) :]:
            self.kind_of[job] = job.width, job.estimate
            self.alike.setdefault(self.kind_of[job], []).append(job)
        for job in () if self.ends else view.running:  # A warm start has jobs running already.
            self.note_end(job)

    def inspect(self, view, job):
        """Start the job or hold it back. Returns whether it started."""
        fills_the_machine = view.free - job.width < view.procs / 10
        if fills_the_machine and job.estimate > self.long and job.wait < self.hold:
            view.wake_at(job.submit + self.hold)
            return False
        view.start(job)
        self.note_end(job)
        self.leave(job)
        return True

    def leave(self, job):
        kind = self.kind_of.pop(job)
        self.alike[kind].remove(job)
        if not self.alike[kind]:
            del self.alike[kind]

    def note_end(self, job):
        self.end_of[job] = job.start + job.estimate, job.width
        insort(self.ends, self.end_of[job])

    def shadow_time(self, free, head):
        for end, width in self.ends:
            free += width
            if free >= head.width:
                return end


def turn(jobs, index, now):
    job = jobs[index]
    return (job.submit - now) / job.estimate, job.position, job, index
