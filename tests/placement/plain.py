"""Slow, obvious versions of the placement costs and rules, and small instances to try them on."""

from itertools import product

from hypothesis import strategies as st

from schedbench.placement import load_instance

RESOURCES = ("gpus", "cpus", "memory")


def cluster(*gpus, per_rack=2, per_domain=4):
    return [
        {"id": f"n{i}", "rack": f"r{i // per_rack}", "domain": f"d{i // per_domain}", "gpus": count}
        for i, count in enumerate(gpus)
    ]


def pair_cost(instance, one, other):
    if one.id == other.id:
        return instance.costs.node
    if one.rack == other.rack:
        return instance.costs.rack
    return instance.costs.domain if one.domain == other.domain else instance.costs.cross_domain


def placed_tasks(instance, genome):
    pairs = zip(instance.job(), genome, strict=True)
    return [(task, instance.nodes[node]) for task, node in pairs if node >= 0]


def network_cost(instance, genome):
    placed = placed_tasks(instance, genome)
    return sum(
        pair_cost(instance, here, there)
        for (one, here), (other, there) in product(placed, placed)
        if (one.role, other.role) == ("ps", "worker")
    )


def load_cost(instance, genome):
    """A pair leaves a node when one end is on it and the other is not, placed yet or not."""
    job, loads = instance.job(), []
    for index in set(genome) - {-1}:
        node = instance.nodes[index]
        here = [task for task, at in zip(job, genome, strict=True) if at == index]
        away = [task for task, at in zip(job, genome, strict=True) if at != index]
        demand = {name: sum(getattr(task, name) for task in here) for name in RESOURCES}
        demand["bandwidth"] = sum(one.role != other.role for one, other in product(here, away))
        loads.append(
            sum(
                weight / 7 * (getattr(node, f"{name}_used") + demand[name]) / getattr(node, name)
                for name, weight in {"cpus": 1, "memory": 1, "bandwidth": 2, "gpus": 3}.items()
                if getattr(node, name)
            )
        )
    return 100 * sum(loads) / max(len(loads), 1)


def cost(instance, genome):
    return network_cost(instance, genome) + instance.load_weight * load_cost(instance, genome)


def within_capacity(instance, genome):
    placed = placed_tasks(instance, genome)
    return all(
        getattr(node, f"{name}_used")
        + sum(getattr(task, name) for task, at in placed if at is node)
        <= getattr(node, name)
        for node in instance.nodes
        for name in RESOURCES
        if getattr(node, name) is not None
    )


def is_valid(instance, genome):
    return min(genome) >= 0 and within_capacity(instance, genome)


def brute_force(instance):
    genomes = product(range(len(instance.nodes)), repeat=len(instance.job()))
    return min(cost(instance, genome) for genome in genomes if within_capacity(instance, genome))


def genome_of(placement):
    index = {node.id: position for position, node in enumerate(placement.instance.nodes)}
    return [index[assigned.node] for assigned in placement.assignment]


def changed(genome, task, node):
    return [*genome[:task], node, *genome[task + 1 :]]


@st.composite
def instances(draw, max_tasks=10, max_nodes=8, mixed=True):
    """Instances that fit, often tightly: each node is grown to hold the tasks dealt to it."""
    tasks = [
        {"role": draw(st.sampled_from(["ps", "worker"])), "gpus": 1}
        | ({name: draw(st.integers(0, 3)) for name in RESOURCES} if mixed else {})
        for _ in range(draw(st.integers(1, max_tasks)))
    ]
    size = draw(st.integers(1, max_nodes))
    homes = [draw(st.integers(0, size - 1)) for _ in tasks]
    nodes = []
    for index in range(size):
        rack = draw(st.integers(0, 3))
        node = {"id": index, "rack": rack, "domain": rack % 2}
        dealt = [task for task, home in zip(tasks, homes, strict=True) if home == index]
        for name in RESOURCES if mixed else ["gpus"]:
            if name == "gpus" or draw(st.booleans()):
                node[f"{name}_used"] = used = draw(st.integers(0, 2))
                node[name] = used + sum(task[name] for task in dealt) + draw(st.integers(0, 2))
        if draw(st.booleans()):
            node |= {"bandwidth": 20, "bandwidth_used": draw(st.integers(0, 20))}
        nodes.append(node)
    prices = draw(st.sampled_from([(0, 1, 4, 40), (1, 2, 3, 4), (0, 0.5, 0.5, 9), (3, 0, 7, 2)]))
    return load_instance(
        {"nodes": nodes, "tasks": tasks},
        costs=dict(zip(("node", "rack", "domain", "cross_domain"), prices, strict=True)),
        load_weight=draw(st.sampled_from([0, 0.5, 10])) if mixed else 0,
    )


seeds = st.integers(0, 2**32)
