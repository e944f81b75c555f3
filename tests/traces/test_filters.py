import re
from datetime import date

import pytest

from schedbench.errors import SchedbenchError
from schedbench.traces.caveats import caveats
from tests.traces.samples import THREE_JOBS, job, swf

HOUR = 3600
LOG = swf(
    *(job(i, submit=i * HOUR, partition=1 + i % 3) for i in range(6)),
    header="; MaxProcs: 8\n; Partition: 1 batch (big nodes)\n; Partition: 2 gpu\n"
    "; UnixStartTime: 1740859200\n; TimeZoneString: Europe/Paris",  # 21:00 on 1 March 2025
)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"partition": "batch"}, [0, 3]),
        ({"partition": "gpu, 3"}, [1, 2, 4, 5]),
        ({"since": "2025-03-02"}, [3, 4, 5]),
        ({"until": date(2025, 3, 2)}, [0, 1, 2]),
        ({"since": "2025-03-01T23:00Z"}, [3, 4, 5]),
        ({"since": "2025-03-01 22:00", "until": "2025-03-02T02:00", "partition": "2"}, [1, 4]),
    ],
)
def test_filters_keep_and_count(load, options, kept):
    trace = load(LOG, "standard", procs=8, **options)
    assert trace.job_id.tolist() == kept
    assert sum(trace.cleaning.values()) - trace.cleaning["changed_estimate_missing"] == 6 - len(
        kept
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (LOG, {"partition": "debug"}, "Choose from '3', 'batch', 'gpu'"),
        (LOG, {"since": "01/02/2025"}, "Write it as 2025-03-01"),
        (LOG, {"since": "2026-01-01"}, "from 2025-03-01 21:00 to 2025-03-02 02:00"),
        (LOG.replace("Europe/Paris", "Nowhere"), {"since": "2025-01-01"}, "TimeZoneString"),
        (THREE_JOBS, {"partition": "1"}, "records no partitions"),
        (THREE_JOBS, {"until": "2025-01-01"}, "UnixStartTime"),
    ],
    ids=["partition", "date", "span", "zone", "no-partitions", "no-start"],
)
def test_a_filter_that_cannot_work_says_why(load, content, options, message):
    with pytest.raises(SchedbenchError, match=message):
        load(content, **options)


def test_a_partition_needs_its_own_size(load):
    with pytest.raises(SchedbenchError, match=r"not that of partition gpu.*--procs N"):
        load(LOG, partition="gpu")
    assert load(LOG, partition="gpu", procs=2).procs == 2


def test_partitions_that_had_the_whole_machine_need_no_size(load):
    assert load(LOG, partition="1,2,3").procs == 8
    assert load(LOG + job(9, allocated=8, partition=2), partition="gpu").procs == 8


@pytest.mark.parametrize(
    ("days", "warning"),
    [
        ([0, 60, 60, 60, 61, 61, 61], "1 job was submitted 60 days before.*--start 1"),
        ([0, 20, 40, *range(41, 99)], "2 jobs were submitted up to 40 days before.*--start 2"),
        ([0, 0, 0, 0, 1, 1, 90], "1 job was submitted 89 days after.*--until or --jobs 6"),
        (range(0, 200, 8), None),
        ([0, *range(8, 400)], None),
    ],
)
def test_jobs_far_from_the_rest_are_pointed_out(load, days, warning):
    said = caveats(load(swf(*(job(i, day * 24 * HOUR) for i, day in enumerate(days)))))
    assert re.search(warning, said) if warning else "the rest" not in said
