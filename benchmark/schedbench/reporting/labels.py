"""Short names for traces and schedulers. They are plain text, to be escaped where shown."""

import re
from typing import Any

from schedbench.traces.catalogue import catalogue


def short_name(trace: str) -> str:
    """An archive log's name without its year and version."""
    short = re.sub(r"-\d{4}-[\d.]+(-cln)?$", "", trace)
    shared = sum(name.startswith(f"{short}-") for name in catalogue()) > 1
    return short if trace in catalogue() and not shared else trace


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def scheduler_name(described: dict[str, Any]) -> str:
    """Such as `fcfs + easy, sjf order`."""
    settings = described | described.get("weights", {})
    settings.pop("weights", None)
    policy, backfill = settings.pop("policy"), settings.pop("backfill")
    if (policy, backfill, settings) == ("fcfs", "easy", _EASY_PLUS_PLUS):
        return "EASY++"
    first = f"{policy}, no backfill" if backfill == "none" else f"{policy} + {backfill}"
    return ", ".join([first, *(_setting(name, value) for name, value in settings.items())])


_EASY_PLUS_PLUS = {"backfill_order": "sjf", "estimates": "history"}


def _setting(name: str, value: Any) -> str:
    if name == "starvation_limit":
        return f"guard {value / 3600:g} h"
    if name == "estimates":
        return "exact (oracle)" if value == "exact" else str(value)
    forms = {"backfill_order": "{} order", "selection": "{}", "reservations": "{} reservations"}
    return forms.get(name, f"{name.replace('_', ' ')} {{}}").format(value)
