import subprocess
import sys

import pytest

from schedbench.traces.catalogue import catalogue
from schedbench.traces.caveats import caveats
from schedbench.traces.loading import load_log
from tests.traces.samples import THREE_JOBS, real_trace


@pytest.mark.parametrize("name", [name for name, entry in catalogue().items() if entry.records])
def test_real_logs_load_with_the_catalogues_counts(name):
    entry, trace = catalogue()[name], real_trace(name)
    dropped = sum(count for rule, count in trace.cleaning.items() if rule.startswith("dropped"))
    dropped -= trace.cleaning.get("dropped_above_header", 0)
    assert (trace.name, trace.procs) == (name, entry.procs)
    assert (len(trace), len(trace) + dropped) == (entry.jobs_kept, entry.records)


@pytest.mark.parametrize("name", [name for name, e in catalogue().items() if e.size_inferred])
def test_an_inferred_size_is_the_recorded_peak_and_says_so(name):
    assert "size is inferred" in caveats(real_trace(name))
    assert "inferred" not in caveats(real_trace(name, procs=5000))
    assert load_log(name).peak == catalogue()[name].procs


def test_known_facts_of_sdsc_sp2():
    name = "SDSC-SP2-1998-4.2-cln"
    assert round(real_trace(name, "standard").exact_estimate_share, 2) == 0.08
    assert real_trace(name, "rlscheduler").cleaning["changed_run_negative"] == 5671


def test_loading_a_file_imports_nothing_heavy(tmp_path):
    (tmp_path / "a.swf").write_text(THREE_JOBS)
    script = (
        "import sys; from schedbench.traces.loading import load_trace; "
        "load_trace('a.swf'); print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    heavy = {"pandas", "scipy", "requests", "pydantic", "numba"}
    assert not heavy & set(output.split())
