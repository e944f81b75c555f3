"""The SiteFactors that `steer` found. They are on disk before any is changed."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from schedbench.errors import SchedbenchError, too_new
from schedbench.storage import write_together, writing

VERSION = 1


class Found:
    """`factors` has the SiteFactor of each job or array that may have been changed, by its id."""

    def __init__(self, path: Path, cluster: str) -> None:
        self.path, self._cluster, self.factors = path, cluster, dict[int, int]()
        if not path.exists():
            return
        try:
            stored = json.loads(path.read_bytes())
            version, owner = stored["format_version"], stored["cluster"]
            if version == VERSION:
                self.factors = {int(job): int(each) for job, each in stored["found"].items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            raise SchedbenchError(
                f"{path} is not a file that steer wrote. Name another with --state."
            ) from None
        if version != VERSION:
            raise too_new(path, version, VERSION)
        if owner != cluster:
            raise SchedbenchError(f"{path} is of the cluster {owner}, and this is {cluster}.")

    def save(self) -> None:
        if not self.factors:
            self.path.unlink(missing_ok=True)
            return
        stored = {"format_version": VERSION, "cluster": self._cluster, "found": self.factors}
        write_together({self.path: json.dumps(stored).encode()})


def usual_path(cluster: str) -> Path:
    return platformdirs.user_state_path("schedbench") / f"steer-{Path(cluster).name}.json"


@contextmanager
def alone_with(path: Path) -> Iterator[None]:
    """The system lets go of the lock however the process ends."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = path.with_name(f"{path.name}.lock").open("w")
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SchedbenchError(
                f"Another steer is running, with {path}. Stop that one first."
            ) from None
        yield
