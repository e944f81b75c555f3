"""The paper's scored policies, written plainly. Every node is scored afresh for every pod."""

import math
from collections import Counter
from types import SimpleNamespace


def typical(pods):
    counts = Counter((p.cpu_milli, p.gpu_milli, p.num_gpu, p.gpu_spec) for p in pods)
    shapes = sorted(counts, key=lambda shape: (counts[shape], shape), reverse=True)
    while sum(counts[each] for each in shapes[:-1]) >= 0.95 * len(pods):
        shapes.pop()
    covered = sum(counts[each] for each in shapes)
    return {each: counts[each] / len(pods) / (covered / len(pods)) for each in shapes}


def allows(spec, node):
    return not spec or node.model in spec.split("|")


def fragmentation(node, shapes):
    sums = [0.0] * 6
    for (cpu, milli, gpus, spec), weight in shapes.items():
        has_cpu, enough = node.cpu >= cpu, sum(free >= milli for free in node.free) >= gpus
        usable = gpus and has_cpu and enough and allows(spec, node)
        amount = sum(free for free in node.free if free < milli or not usable)
        own = 5 if not allows(spec, node) else 1 if has_cpu else 2 if enough else 0
        sums[own if gpus else 3 if has_cpu else 4] += weight * amount
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5]


def kind(pod):
    return "sharing" if pod.num_gpu == 1 and pod.gpu_milli < 1000 else pod.num_gpu


def after(node, pod, gpus):
    free = [each - pod.gpu_milli * (gpu in gpus) for gpu, each in enumerate(node.free)]
    left = {"cpu": node.cpu - pod.cpu_milli, "memory": node.memory - pod.memory_mib, "free": free}
    return SimpleNamespace(**left, model=node.model, kinds=node.kinds | {kind(pod)} - {0})


def score(policy, node, pod, gpus, shapes):
    cpu, free, demand = pod.cpu_milli, sum(node.free), pod.num_gpu * pod.gpu_milli
    if policy == "fgd":
        gain = fragmentation(node, shapes) - fragmentation(after(node, pod, gpus), shapes)
        return (1 / (1 + math.exp(-gain / 1000))) * 100
    if policy == "dotprod":
        return 100 * (1 - (node.cpu / 128000 * (cpu / 128000) + free / 8000 * (demand / 8000)) / 2)
    if policy == "bestfit":
        return (1 - (0.5 * ((node.cpu - cpu) / 128000) + 0.5 * ((free - demand) / 8000))) * 100
    if not gpus:
        return 0
    if policy == "clustering":
        own = 50 + 25 * (len(node.kinds) == 1) if kind(pod) in node.kinds else 25 * (not node.kinds)
        return 25 * (8000 - free) / 8000 + own
    if free == 1000 * len(node.free):
        return 33 - len(node.free)
    return 50 - pod.num_gpu if node.free[gpus[0]] == 1000 else 100 - node.free[gpus[0]] // 100


def pack(workload, arrivals, policy):
    """Each pod's node and GPUs, or -1 and none."""
    shapes, found = typical(workload.pods), []
    nodes = {
        number: SimpleNamespace(
            cpu=n.cpu_milli, memory=n.memory_mib, free=[1000] * n.gpu, model=n.model, kinds=set()
        )
        for number in arrivals.nodes.tolist()
        for n in [workload.nodes[number]]
    }
    for pod in (workload.pods[each] for each in arrivals.pods):
        options = []
        for number, node in nodes.items():
            enough = [gpu for gpu, free in enumerate(node.free) if free >= pod.gpu_milli]
            has_room = node.cpu >= pod.cpu_milli and node.memory >= pod.memory_mib
            if has_room and len(enough) >= pod.num_gpu and allows(pod.gpu_spec, node):
                ways = [sorted(enough, key=node.free.__getitem__)[: pod.num_gpu]]
                ways = (
                    [[gpu] for gpu in enough] if (policy, kind(pod)) == ("fgd", "sharing") else ways
                )
                options += [
                    (math.floor(score(policy, node, pod, w, shapes)), number, w) for w in ways
                ]
        _, number, gpus = max(options, key=lambda each: each[0], default=(0, -1, []))
        if options:
            nodes[number] = after(nodes[number], pod, gpus)
        found.append((number, sum(1 << gpu for gpu in gpus)))
    return found
