"""Which options each loop and each shortcut of the engine obeys.

An option that is not at its default keeps a run out of every shortcut that does not list it. A run
that needs a loop which does not list it is refused. So a new option is never ignored.
"""

from schedbench.batch.spec import BESIDE_ALGORITHM, OF_ESTIMATES, OPTIONS, Scheduler
from schedbench.errors import SchedbenchError

Settings = dict[str, str]  # as "option=value", by option
_USUAL = Scheduler().under("standard")


class Loop:
    """A loop, and the options that it obeys: `depth` is any value, `estimates=exact` that one."""

    def __init__(self, name: str, options: str) -> None:
        self.name, self.options = name, frozenset(options.split())

    def ignored(self, settings: Settings) -> list[str]:
        return [text for name, text in settings.items() if self.options.isdisjoint((name, text))]

    def obeys(self, settings: Settings) -> bool:
        return not self.ignored(settings)

    def check(self, settings: Settings) -> None:
        if ignored := self.ignored(settings):
            raise SchedbenchError(
                f"{self.name} does not obey {ignored[0]}. Leave that option out. If you added it, "
                "teach it to that loop, and list it there in batch/obeyed.py."
            )


def settings_of(scheduler: Scheduler) -> Settings:
    """The options that are not at their defaults, once `under` has filled them in."""
    return {
        name: f"{name}={'own' if option.own and scheduler.is_own(name) else value}"
        for name, option in OPTIONS.items()
        if (value := getattr(scheduler, name)) != getattr(_USUAL, name)
    }


_EVENTS = " ".join(("seed", "warm_start", *OF_ESTIMATES))
_PASS = "backfill backfill_order selection starvation_limit"
_PLANS = "reservations depth horizon"
_ONE_DEADLINE = "backfill=none backfill=shadow backfill=next-release"
_FIXED_ORDERS = "backfill_order=fcfs backfill_order=sjf"

# Every run is in one of these loops.
GENERAL = Loop("The loop with one reservation or none", f"{_EVENTS} {_PASS} trial")
PROFILE = Loop("EASY with reservations, a depth or a horizon", f"{_EVENTS} {_PASS} {_PLANS} trial")
OWN_RULE = Loop("A backfill rule of your own", f"{_EVENTS} {_PASS} trial")
CONSERVATIVE = Loop(
    "Conservative backfill", "seed warm_start estimates=exact backfill backfill_order=fcfs trial"
)
RLSCHEDULER = Loop("Protocol rlscheduler", f"seed warm_start estimates=exact {_PASS}")
ALGORITHM = Loop("A whole scheduler", " ".join(BESIDE_ALGORITHM))

# These replace a part of that loop, so both must obey.
SC15 = Loop("Protocol sc15", f"{_EVENTS} {_PASS} {_PLANS}")
NETWORK = Loop("A model or the look-ahead", f"{_EVENTS} {_PASS} {_PLANS} trial")
ROLLOUT = Loop("A rollout", f"seed {_PASS} {_PLANS}")
STEPPER = Loop("An environment", f"{_EVENTS} backfill backfill_order selection")

# These only save time.
FIRST_COME = Loop("The loop for FCFS", "seed estimates=exact backfill=own")
DEEP = Loop(
    "The loop for deep queues", f"{_EVENTS} {_ONE_DEADLINE} {_FIXED_ORDERS} selection=commit"
)
LANES = Loop(
    "Queueing identical jobs behind the oldest",
    f"{_EVENTS} {_ONE_DEADLINE} {_FIXED_ORDERS} {_PLANS} selection starvation_limit trial",
)
KEPT_SCORES = Loop("Scoring each job once", f"{_EVENTS} {_PASS} {_PLANS}")
