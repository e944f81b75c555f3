"""How Slurm spells what a job or a node has: TRES lists, memory, GRES and features."""

import re
from collections.abc import Callable, Collection

_AMOUNT = re.compile(r"([0-9]{1,15}(?:\.[0-9]*)?)([KMGTP]?)", re.IGNORECASE)
_LIST = "must be a list such as cpu=4,mem=8G,gres/gpu=1"
_WEIGHT = re.compile(r"([-+]?(?:\d{1,18}\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?)(?:([kmgtp])[a-z]*)?")
_MOST = 2**50
_TOKEN = re.compile(r"[\w.:=+/-]+(?:\*\d+)?|[&|,()\[\]]|\S")


def _amount(text: str) -> tuple[float, int]:
    """A number, and its unit as a power of 1,024; 0 if it has none."""
    if not (found := _AMOUNT.fullmatch(text.strip())):
        raise ValueError(_LIST)
    return float(found[1]), " KMGTP".index(found[2].upper() or " ")


def kilobytes(text: str) -> int:
    """An amount of memory in kilobytes. With no unit, the text is in megabytes."""
    if not _AMOUNT.fullmatch(text):
        raise ValueError("must be an amount of memory such as 4000M or 16G")
    number, unit = _amount(text)
    return min(round(number * 1024 ** ((unit or 2) - 1)), _MOST)


def pairs_in(text: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in text.split(",") if pair.strip() not in ("", "(null)")]
    if not all(equals for _, equals, _ in pairs):
        raise ValueError(_LIST)
    return {name.strip().lower(): value.strip() for name, _, value in pairs}


def resources_in(text: str) -> dict[str, int]:
    """Memory comes in KB."""
    found = {}
    for name, value in pairs_in(text).items():
        number, unit = _amount(value)
        found[name] = kilobytes(value) if name == "mem" else min(round(number * 1024**unit), _MOST)
    return found


def prices_in(text: str) -> dict[str, float]:
    """A weight for each resource. That of memory comes for a KB; mem=1G is 1 for each GB."""
    found = {}
    for name, value in pairs_in(text).items():
        if not (weight := _WEIGHT.fullmatch(value.lower())):
            raise ValueError("must be a list such as cpu=1,mem=0.25G,gres/gpu=8")
        unit = " kmgtp".index(weight[2] or " ")
        found[name] = float(weight[1]) / 1024 ** ((unit or 2) - 1 if name == "mem" else unit)
    return found


def gpus_in(text: str) -> dict[str, int]:
    """A node's GPUs by type, from a Gres such as gpu:a100:4(S:0-1). No type is the empty one."""
    found: dict[str, int] = {}
    for item in re.sub(r"\([^)]*\)", "", text.lower()).split(","):
        name, *rest = (part for part in item.split(":") if part != "no_consume")
        if name == "gpu":
            count, unit = _amount(rest.pop() if rest and _AMOUNT.fullmatch(rest[-1]) else "1")
            if len(rest) > 1 or (count := count * 1024**unit) >= 2**24:
                raise ValueError("must be a list such as gpu:a100:4")
            found["".join(rest)] = found.get("".join(rest), 0) + int(count)
    return found


def constraint(text: str) -> Callable[[Collection[str]], bool]:
    """Whether one node's features meet it. Of [a|b], and of [a*2&b*1], a node needs either."""
    tokens = _TOKEN.findall(text.lower())[::-1]
    problem = ValueError("must be features joined by & and |, such as (intel|amd)&ib")

    def term(depth: int) -> Callable[[Collection[str]], bool]:
        token = tokens.pop() if tokens and depth < 50 else ")"
        if token in "([":
            inner = chain(depth + 1)
            if not tokens or tokens.pop() not in ")]":
                raise problem
            return inner
        if not re.match(r"[\w.]", token):
            raise problem
        return lambda features: token.partition("*")[0] in features

    def chain(depth: int) -> Callable[[Collection[str]], bool]:
        steps = [("|", term(depth))]
        while tokens and tokens[-1] in "&,|":
            steps.append((tokens.pop(), term(depth)))

        def meets(features: Collection[str]) -> bool:
            met = False
            for sign, test in steps:  # Slurm goes from left to right.
                met = (
                    met or test(features) if sign == "|" or "*" in text else met and test(features)
                )
            return met

        return meets

    if text in ("", "(null)"):
        return lambda _: True
    meets = chain(0)
    if tokens:
        raise problem
    return meets
