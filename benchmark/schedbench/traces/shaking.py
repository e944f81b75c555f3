"""Shaken replicates (Tsafrir, Ouaknine and Feitelson, MASCOTS 2007).

A schedule is chaotic: a job that comes a few seconds later can change thousands of starts. A result
that does not survive such noise is luck.
"""

from dataclasses import replace

import numpy as np

from schedbench.traces.protocols import protocol_named
from schedbench.traces.trace import COLUMNS, Trace

SHARE, SECONDS = 0.1, 60


def shaken(trace: Trace, seed: int) -> Trace:
    """With a tenth of the jobs submitted up to a minute earlier or later."""
    whole = trace._whole
    random = np.random.RandomState(seed)  # numpy promises never to change this generator's stream
    moved = random.permutation(len(whole))[: round(SHARE * len(whole))]
    submit = whole.submit.copy()
    shifts = random.randint(-SECONDS, SECONDS + 1, len(moved), dtype=np.int64)
    submit[moved] = np.maximum(submit[moved] + shifts, min(0, submit.min()))
    columns = {name: getattr(whole, name) for name in COLUMNS}
    columns["submit"] = submit
    if "submit" in protocol_named(trace.protocol).order:
        order = np.argsort(submit, kind="stable")
        columns = {name: column[order] for name, column in columns.items()}
    return replace(whole, **columns).window(trace._offset, len(trace))
