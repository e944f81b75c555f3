"""`steer`: keeping a live Slurm's queue in a method's order, and leaving no trace of that."""

import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.reporting.wording import counted
from schedbench.slurm.commands import RefusalError
from schedbench.steering import controller
from schedbench.steering.found import Found, alone_with, usual_path
from schedbench.steering.helm import Helm
from schedbench.steering.levels import step_for
from schedbench.steering.method import SiteMethod
from schedbench.steering.ranking import ranking_by


def steer(method: SiteMethod, state: Path | None, apply: bool, rounds: int | None) -> None:
    """Without `apply` there is one round, which is only printed."""
    if not method.steers:
        raise SchedbenchError("That is Slurm's own priority. Give a --policy, such as learned.")
    cluster, values = controller.settings()
    with _helm(cluster, state, apply, method.rate) as helm, ranking_by(method.scheduler) as ranking:
        snapshot = controller.snapshot()
        helm.step = step_for(values, snapshot.highest)
        helm.check_alone(snapshot)
        if method.learns:
            try:
                ranking.remember(controller.history(), snapshot.now)
            except RefusalError as error:
                note(f"{error} So the method learns only from the jobs that end from now on.")
        if not apply:
            updates = helm.plan(snapshot, ranking, method.budget)
            helm.make(updates)
            jobs = counted(len(updates), "job")
            note(f"Nothing was changed. With --apply, the first round would update {jobs}.")
            return
        note(f"Steering {cluster} by {method.label}, every {method.period} s. Ctrl-C stops.")
        try:
            for number in count(1):
                due = time.monotonic() + method.period
                try:
                    snapshot = controller.snapshot()
                    helm.step = max(helm.step, step_for(values, snapshot.highest))
                    helm.make(helm.plan(snapshot, ranking, method.budget))
                except RefusalError as error:
                    note(f"{error} The next round will try again.")
                if number == rounds:
                    break
                time.sleep(max(0, due - time.monotonic()))
        except KeyboardInterrupt:
            pass
        finally:
            helm.put_back()


def restore(state: Path | None, apply: bool, rate: int) -> None:
    """Put back what a `steer` found that could not do so itself."""
    with _helm(controller.cluster_name(), state, apply, rate) as helm:
        if not helm.found.factors:
            note(f"There is nothing to put back: no steer has left the file {helm.found.path}.")
        helm.put_back()


@contextmanager
def _helm(cluster: str, state: Path | None, apply: bool, rate: int) -> Iterator[Helm]:
    path = state or usual_path(cluster)
    cure = shlex.join(
        ["schedbench", "steer", "--restore", "--apply", *(["--state", str(state)] if state else [])]
    )
    with ExitStack() as stack:
        if apply:
            stack.enter_context(alone_with(path))
        yield Helm(Found(path, cluster), apply, rate, cure)
