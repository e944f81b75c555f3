"""The dispatch rules, written the slow and obvious way, in exact fractions."""

from fractions import Fraction
from itertools import combinations

from hypothesis import strategies as st

from schedbench.dispatch import Workload


@st.composite
def workloads(draw):
    """Few distinct demands, so that ties and exact fits are common."""
    resources = draw(st.integers(1, 3))
    demand = st.lists(
        st.integers(0, 9).map(lambda n: n / 10), min_size=resources, max_size=resources
    )
    job = st.tuples(st.integers(0, 12), st.integers(1, 9), demand)
    jobs = draw(st.lists(job, min_size=1, max_size=30))
    return Workload(*zip(*jobs, strict=True), steps=draw(st.integers(1, 40)))


def gaps(values):
    return sum(abs(a - b) for a, b in combinations(values, 2))


def mean(values):
    return sum(values) / Fraction(len(values))


def reward(use, weights):
    means = [mean(cluster) for cluster in use]
    terms = (sum(means), -sum(map(gaps, use)), -gaps(means))
    return sum(Fraction(weight) * term for weight, term in zip(weights, terms, strict=True))


def imbalance(cluster):
    return sum((use / mean(cluster) - 1) ** 2 for use in cluster) if any(cluster) else 0


class SlowDispatch:
    def __init__(self, workload, clusters, dispatcher, weights, exact_fit):
        self.workload, self.dispatcher = workload, dispatcher
        self.weights, self.exact_fit = weights, exact_fit
        self.demand = [[Fraction(str(share)) for share in job] for job in workload.demand.tolist()]
        self.running = [[] for _ in range(clusters)]
        self.queues = [[] for _ in range(clusters)]
        self.start, self.cluster, self.history = {}, {}, []
        self.clock = self.turn = 0
        central = []
        while self.clock < workload.steps or len(self.start) < len(workload):
            central += [job for job, step in enumerate(workload.arrival) if step == self.clock]
            while central and self.dispatch(central[0]):
                central.pop(0)
            self.start_queued()
            self.clock += 1
            for jobs in self.running:
                jobs[:] = [j for j in jobs if self.clock - self.start[j] < workload.duration[j]]
            self.start_queued()
            self.history.append([self.use(jobs) for jobs in self.running])

    def use(self, jobs):
        return [sum(self.demand[job][r] for job in jobs) for r in range(self.workload.resources)]

    def fits(self, job, cluster):
        most = max(self.use([*self.running[cluster], job]))
        return most <= 1 if self.exact_fit else most < 1

    def start_queued(self):
        for cluster, queue in enumerate(self.queues):
            while queue and self.fits(queue[0], cluster):
                self.start[queue[0]] = self.clock
                self.running[cluster].append(queue.pop(0))

    def reward_with(self, job, chosen):
        use = [self.use(jobs + [job] * (c == chosen)) for c, jobs in enumerate(self.running)]
        return reward(use, self.weights)

    def dispatch(self, job):
        count = len(self.running)
        queued = self.dispatcher.endswith("-queued")
        options = [cluster for cluster in range(count) if queued or self.fits(job, cluster)]
        if not options:
            return False
        cost = {
            "round-robin": lambda cluster: (cluster - self.turn) % count,
            "first-fit": lambda cluster: cluster,
            "least-load": lambda cluster: sum(self.use(self.running[cluster])),
            "greedy": lambda cluster: -self.reward_with(job, cluster),
        }
        self.cluster[job] = min(options, key=cost[self.dispatcher.removesuffix("-queued")])
        self.turn = self.cluster[job] + 1
        self.queues[self.cluster[job]].append(job)
        if not queued:
            self.start_queued()
        return True
