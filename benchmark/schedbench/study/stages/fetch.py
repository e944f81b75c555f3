"""Get every trace of the study, and say once which are missing."""

import json

from schedbench.console import note
from schedbench.errors import SchedbenchError
from schedbench.storage import write_file
from schedbench.study.records import RECORDS, read_results
from schedbench.study.study import Study
from schedbench.traces.sources import DamagedTraceError, MissingTraceError, fetch_trace

MANIFEST = "data/traces.json"


def run(study: Study) -> None:
    hashes: dict[str, str | None] = {}
    damaged: list[str] = []
    for name in study.trace_names:
        try:
            hashes[name] = fetch_trace(study.source(name)).text_sha256
        except MissingTraceError as error:
            hashes[name] = None
            note(str(error))
            damaged += [name] * isinstance(error, DamagedTraceError)
    write_file(study.root / MANIFEST, json.dumps(hashes, indent=2) + "\n")
    missing = {name for name, digest in hashes.items() if digest is None}
    note(f"{len(hashes) - len(missing)} of {len(hashes)} traces are here.")
    if damaged:
        note(f"Damaged: {', '.join(damaged)}.")
    if study.strict:
        recorded = {r.config.get("trace") for r in read_results(study.root / RECORDS).values()}
        if needed := missing & recorded:
            listed = [f"{n} ({'damaged' if n in damaged else 'missing'})" for n in sorted(needed)]
            raise SchedbenchError(
                f"SCHEDBENCH_STRICT is set, and these traces have records: {', '.join(listed)}. "
                "Supply them, or unset it."
            )
