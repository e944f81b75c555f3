"""Built-ins written again through the seams that users have, as a user would write them."""


class History:
    def __init__(self):
        self.runs = {}

    def predict(self, job):
        runs = self.runs.get(job.user, ())
        return sum(runs) / 2 if len(runs) == 2 and job.user >= 0 else job.request

    def observe(self, job, run):
        self.runs[job.user] = (*self.runs.get(job.user, ())[-1:], run)


def easy(job, gap):
    return job.estimate <= gap.time_left or job.width <= gap.extra


def shadow(job, gap):
    return job.estimate < gap.time_left


class Fifo:
    def decide(self, view):
        for job in view.waiting:
            if job.width > view.free:
                break
            view.start(job)


class Easy:
    def decide(self, view):
        queue = iter(view.waiting)
        for head in queue:
            if head.width > view.free:
                break
            view.start(head)
        else:
            return
        free, shadow = view.free, None
        for end, width in sorted((job.start + job.estimate, job.width) for job in view.running):
            if shadow is not None and end > shadow:
                break
            free += width
            shadow = end if free >= head.width else None
        extra = free - head.width
        for job in queue:
            ends_in_time = view.now + job.estimate <= shadow
            if job.width <= view.free and (ends_in_time or job.width <= extra):
                extra -= 0 if ends_in_time else job.width
                view.start(job)


class Conservative:
    def __init__(self):
        self.promised = {}

    def decide(self, view):
        for job in view.waiting:
            if view.finished or job not in self.promised:
                self.promised.pop(job, None)
                self.promised[job] = self.earliest(view, job)
        for job in view.waiting:
            if self.promised[job] <= view.now:
                del self.promised[job]
                view.start(job)

    def earliest(self, view, job):
        starts = self.promised | {each: each.start for each in view.running}
        held = [(start, start + each.estimate, each.width) for each, start in starts.items()]

        def fits(time):
            within = [start for start, _, _ in held if time < start < time + job.estimate]
            used = (sum(n for start, end, n in held if start <= t < end) for t in [time, *within])
            return max(used) + job.width <= view.procs

        return next(
            filter(fits, sorted({view.now, *(end for _, end, _ in held if end > view.now)}))
        )
