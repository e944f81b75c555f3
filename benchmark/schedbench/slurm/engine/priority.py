"""The order of the queue: usage, fair share, Slurm's priority, and a method's SiteFactor."""

import math
from typing import Any

from schedbench.kernels.hooks import call_at
from schedbench.kernels.jit import inlined, piece
from schedbench.slurm.engine.limits import BILLING
from schedbench.slurm.engine.state import Site


@inlined
def charge(site: Site, job: Any, sign: int) -> None:
    """A job starts, or with a sign of -1 it ends."""
    association = site.associations[job.association]
    _accrue(association, site.state[0].now)
    association.rate += sign * job.amounts[BILLING] * job.usage_factor


@inlined
def _accrue(association: Any, now: int) -> None:
    association.fresh += association.rate * (now - association.charged_at)
    association.charged_at = now


@piece
def update_fair_shares(site: Site, periods: int) -> None:
    every, decay = site.associations, site.rules.decay**periods
    for each in every:
        _accrue(each, site.state[0].now)
        each.usage, each.fresh = each.usage * decay + each.fresh, 0.0
        each.total = each.usage
    for index in range(len(every) - 1, 0, -1):
        every[every[index].parent].total += every[index].total
    if site.rules.fair_tree:
        _fair_tree(site)
        return
    for each in every[1:]:  # `standing` is the effective usage.
        parent, used = every[each.parent], each.total / every[0].total if every[0].total else 0.0
        pull = 0.0 if each.parent == 0 else min(each.share, 1.0)
        each.standing = used + (parent.standing - used) * pull
        scale = each.norm_share * site.rules.dampening
        each.factor = math.exp2(-each.standing / scale) if scale else 0.0


@inlined
def _fair_tree(site: Site) -> None:
    """Depth first, the best standing first. Ties share a rank, and tied accounts pool children."""
    every, stack, users = site.associations, site.stack, site.state[0].users
    for each in every[1:]:
        used = each.total / every[each.parent].total if each.total > 0 else 0.0
        each.standing = each.share / used if used else math.inf if each.share else 0.0
    stack[0], size, rank, left = 0, 1, users, users
    every[0].tied = False
    while size:
        top = every[stack[size - 1]]
        if top.is_user:
            rank = rank if top.tied else left
            top.factor, left, size = rank / users, left - 1, size - 1
            continue
        pooled, first = len(every), size  # The children gather in the stack's second half.
        while size and (size == first or every[stack[size - 1]].tied):
            account = every[stack[size - 1]]
            for child in range(account.first_child, account.first_child + account.children):
                stack[pooled], pooled = child, pooled + 1
            size -= 1
        bottom = size
        for child in stack[len(every) : pooled]:
            place, size = size, size + 1
            while place > bottom and _stands_higher(every[stack[place - 1]], every[child]):
                stack[place], place = stack[place - 1], place - 1
            stack[place] = child
        for place in range(bottom, size):
            each = every[stack[place]]
            last = place == size - 1
            each.tied = top.tied if last else each.standing == every[stack[place + 1]].standing


@inlined
def _stands_higher(one: Any, other: Any) -> bool:
    if one.standing == other.standing:
        return one.is_user > other.is_user
    return one.standing > other.standing


@inlined
def _score(site: Site, job: Any) -> float:
    rules = site.rules
    age = min(1.0, (site.state[0].now - job.accrues) / rules.max_age) if rules.max_age else 1.0
    fair_share = rules.fair_share_weight * site.associations[job.association].factor
    own = math.floor(job.standing + rules.age_weight * age + fair_share)
    return -max(1.0, own + site.steering.factors[job.head])


@inlined
def _before(one: Any, other: Any) -> bool:
    if one.tier != other.tier:
        return one.tier > other.tier
    if one.score != other.score:
        return one.score < other.score
    return (one.submitted, one.rank) < (other.submitted, other.rank)


@piece
def enqueue(site: Site, number: int) -> None:
    state, job = site.state[0], site.jobs[number]
    job.score, place = _score(site, job), state.waiting
    while place and _before(job, site.jobs[site.queue[place - 1]]):
        site.queue[place], place = site.queue[place - 1], place - 1
    site.queue[place] = number
    state.waiting += 1


@piece
def rescore(site: Site) -> None:
    for number in site.queue[: site.state[0].waiting]:
        site.jobs[number].score = _score(site, site.jobs[number])
    _sort(site)


@inlined
def _sort(site: Site) -> None:
    """Shell's sort, which needs no memory and is quick on a queue that is nearly in order."""
    queue, gap = site.queue, 1
    while gap < site.state[0].waiting // 9:
        gap = 3 * gap + 1
    while gap:
        for last in range(gap, site.state[0].waiting):
            number, place = queue[last], last
            while place >= gap and _before(site.jobs[number], site.jobs[queue[place - gap]]):
                queue[place], place = queue[place - gap], place - gap
            queue[place] = number
        gap //= 3


@piece
def tell(site: Site, kind: int, head: int, time: int) -> int:
    """Give a method the news. It answers with an arriving job's estimate, or with how many
    SiteFactors it has changed in a round."""
    if not site.steering.hook:
        return 0
    news = site.steering.news[0]
    news.kind, news.job, news.now = kind, head, time
    news.since, news.free = min(time, site.jobs[head].eligible), site.state[0].free_cpus
    return int(call_at(site.steering.hook, site.steering.listener, 0))
