from datetime import UTC, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from schedbench.errors import SchedbenchError
from schedbench.traces import accounting, log
from schedbench.traces.caveats import caveats
from schedbench.traces.loading import load_trace
from tests.traces.samples import SLURM_QUIRKS, contents

QUIRKS = SLURM_QUIRKS.read_text("utf-8")
ROW = {
    "JobID": "7",
    "User": "u1",
    "Submit": "2025-03-01T08:00:00",
    "Start": "2025-03-01T08:10:00",
    "End": "2025-03-01T08:11:00",
    "NCPUS": "4",
}


def sacct(*rows):
    """A log whose rows differ from ROW as given. None removes a column."""
    rows = [{k: v for k, v in (ROW | row).items() if v is not None} for row in rows]
    return "\n".join("|".join(fields) for fields in [rows[0], *map(dict.values, rows)]) + "\n"


@pytest.mark.parametrize("rows_at_once", [1, 2048])
def test_the_quirks_of_a_real_export(monkeypatch, rows_at_once):
    monkeypatch.setattr(accounting, "ROWS_AT_ONCE", rows_at_once)
    trace = load_trace(SLURM_QUIRKS, "standard", procs=2048)
    assert trace.job_id.tolist() == [101, 108, 103, 109, 106]
    assert trace.width.tolist() == [16, 4, 1024, 2, 1]
    assert trace.run.tolist() == [3600, 1820, 90000, 600, 60]
    assert trace.estimate.tolist() == [7200, 1820, 172800, 600, 60]
    assert trace.submit.tolist() == [0, 600, 1200, 2400, 3000]
    assert trace.recorded_wait.tolist() == [5, 0, 2405, 91205, 90605]
    assert [trace.user_names[user] for user in trace.user] == ["u1", "u2", "u3", "u3", "u2"]
    left_out = ("dropped_step", "dropped_never_started", "dropped_still_running")
    assert [trace.cleaning[rule] for rule in left_out] == [2, 2, 1]


@pytest.mark.parametrize(
    ("row", "column", "expected"),
    [
        ({"TimelimitRaw": "90"}, "estimate", 5400),
        ({"TimelimitRaw": "Partition_Limit"}, "estimate", 60),
        ({"Timelimit": "1-02:03:04"}, "estimate", 93784),
        ({"Eligible": "2025-03-01T08:09:00"}, "recorded_wait", 60),
        ({"Eligible": "Unknown"}, "recorded_wait", 600),
        ({"Start": "2025-03-01T07:30:00"}, "recorded_wait", -1),
        ({"Submit": "1740816000"}, "recorded_wait", 600),
        ({"Submit": "2025-03-01T09:00:00+01:00"}, "recorded_wait", 600),
        ({"Submit": " 2025-03-01 08:00:00 "}, "recorded_wait", 600),
        ({"End": "2025-03-01T09:11:00", "Elapsed": "00:01:00"}, "run", 60),
        ({"End": None, "ElapsedRaw": "61"}, "run", 61),
        ({"NCPUS": "1.50K"}, "width", 1536),
        ({"NCPUS": None, "ReqCPUS": "3"}, "width", 3),
        ({"JobID": "5_2", "JobIDRaw": "9"}, "job_id", 9),
        ({"User": None}, "user", -1),
        ({"Suspended": "00:00:45"}, "run", 15),
        ({"Suspended": "00:00:45", "Elapsed": "00:00:15"}, "run", 15),
        ({"NCPUS": None, "AllocTRES": "billing=9,cpu=6,gres/gpu=2"}, "width", 6),
        ({"NCPUS": None, "AllocTRES": "", "ReqTRES": "cpu=5"}, "width", 5),
        ({"NCPUS": None, "NNodes": "2"}, "width", 2),
    ],
)
def test_spellings(load, row, column, expected):
    assert getattr(load(sacct(row), procs=2048, timezone="UTC"), column).tolist() == [expected]


@pytest.mark.parametrize(
    "content",
    [
        QUIRKS.replace("two\nlines", "x").replace("\n", "|\n"),
        QUIRKS.replace("\n", "|\n").replace("JobName|", "JobName"),
        "$ sacct --parsable2\n" + QUIRKS,
        QUIRKS.replace("\n104", "\n" + QUIRKS.splitlines()[0] + "\n104"),
    ],
    ids=["trailing-pipes", "trailing-pipes-on-rows", "command-above", "joined-exports"],
)
def test_layouts(load, content):
    assert contents(load(content, procs=2048)) == contents(load(QUIRKS, procs=2048))


def test_a_pipe_in_a_name_with_a_trailing_pipe_on_every_line(load):
    content = sacct({"JobName": "a|b", "Account": "c", "": ""})
    assert load(content, procs=4).group.tolist() == [1]


def test_filters(load):
    rows = [{"JobID": str(i), "Partition": "ab"[i % 2], "Submit": f"2025-02-0{i}T00:00:00"}
            for i in range(1, 7)]  # fmt: skip
    trace = load(sacct(*rows), procs=4, partition="b", since="2025-02-02", until="2025-02-05")
    assert trace.job_id.tolist() == [3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (sacct({"Submit": None}), "line 1: there is no column Submit"),
        ("6|u1|1|2|3|4\n" + sacct({}), "line 1: no header with a JobID column comes first"),
        (sacct({"End": None}), "no column End or ElapsedRaw or Elapsed"),
        (sacct({}, {"JobID": "8", "Start": "Ystday 08:10"}), "line 3: Start is 'Ystday 08:10'"),
        (sacct({"End": "2025-02-30T08:00:00"}), "line 2: End is"),
        (sacct({"End": "9999-01-01T08:00:00"}), "line 2: End is .* the limit"),
        (sacct({"ElapsedRaw": "9" * 30}), "line 2: ElapsedRaw is .* the limit"),
        (sacct({"Timelimit": "90"}), "line 2: Timelimit is '90', but must be a duration"),
        (sacct({"JobID": "seven"}), "line 2: JobID is 'seven'"),
        (sacct({"Submit": "45691.375"}), "line 2: Submit is .* a date serial, as a spreadsheet"),
        (sacct({"End": "45691,375"}), "line 2: End is .* a date serial"),
        (sacct({"Start": "1.74082E+09"}), "line 2: Start is .* rounded, as a spreadsheet"),
        (sacct({"NCPUS": None, "AllocTRES": "billing=16,cpu=1+"}), "it is cut short"),
        (
            sacct({"Cluster": "a"}, {"Cluster": "b"}),
            r"2 clusters: 'a' \(1\), 'b' \(1\).* --cluster",
        ),
        (sacct({"Start": "None"}), r"no jobs that have finished.*never started \(1\)"),
        (sacct({}).splitlines()[0], "no jobs that have finished"),
        (sacct({}) + "junk", "line 3: expected 6 fields but found 1"),
        (QUIRKS + "108|u1|a1", "line 13: expected 11 fields but found 3"),
        (QUIRKS.replace("|a2|main|2025-03-01T08:40", "|2025-03-01T08:40"), "line 10: expected"),
        (sacct({"JobName": "a", "State": "FAILED"}) + "junk", "line 2: this row, or the line"),
        (sacct({"JobName": "a|b", "Account": "c", "Comment": "d"}), "line 2: it is unclear"),
        (QUIRKS + "more text\n" * 20_000, "line 12: this row runs on past the limit"),
    ],
    ids=lambda value: "" if "|" in value else value,
)
def test_a_broken_export_is_named(load, content, message):
    with pytest.raises(SchedbenchError, match=message):
        load(content, procs=2048)


def test_the_machine_size_is_asked_for_with_a_hint(load):
    with pytest.raises(SchedbenchError, match=r"--procs N.* up to 1,024 at once"):
        load(QUIRKS)


def test_the_job_limit_holds(load, monkeypatch):
    monkeypatch.setattr(log, "MAX_JOBS", 4)
    with pytest.raises(SchedbenchError, match="past the limit of 4 jobs"):
        load(QUIRKS, procs=2048)


def iso(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%S}"


NAMES = st.lists(st.text("ab ö=$", min_size=1, max_size=3), min_size=1, max_size=2).flatmap(
    lambda parts: st.sampled_from(["|".join(parts), "\n".join(f"x{part}" for part in parts)])
)
SECONDS = st.integers(1, 10**9)


@given(
    jobs=st.dictionaries(
        st.integers(1, 10**9),
        st.tuples(SECONDS, SECONDS, SECONDS, st.integers(1, 99), st.sampled_from("uvw"), NAMES),
        min_size=1,
    ),
    titles=st.permutations([*ROW, "JobName"]),
    case=st.sampled_from([str, str.lower, str.upper]),
    stamp=st.sampled_from([iso, str]),
    ending=st.sampled_from(["\n", "|\n", "\r\n"]),
)
def test_any_layout_of_any_jobs_reads_back_in_order(load, jobs, titles, case, stamp, ending):
    lines = [case("|".join(titles))]
    for i, (submit, wait, run, width, user, name) in jobs.items():
        times = map(stamp, (submit, submit + wait, submit + wait + run))
        row = dict(zip([*ROW, "JobName"], (str(i), user, *times, str(width), name), strict=True))
        lines.append("|".join(row[title] for title in titles))
    trace = load(ending.join([*lines, ""]), procs=99, timezone="UTC")
    first = min(job[0] for job in jobs.values())
    users = [trace.user_names[user] for user in trace.user]
    read = trace.submit + first, trace.job_id, trace.recorded_wait, trace.run, trace.width, users
    assert list(zip(*read, strict=True)) == sorted((j[0], i, *j[1:5]) for i, j in jobs.items())


@example(at=0, cut=0, junk="0\n")
@given(
    at=st.integers(0, len(QUIRKS)), cut=st.integers(0, 30), junk=st.text("|\n 0_.:-K", max_size=4)
)
def test_damage_gives_a_message_or_accounts_for_every_line(load, at, cut, junk):
    content = QUIRKS[:at] + junk + QUIRKS[at + cut :]
    try:
        trace = load(content, procs=2048)
    except SchedbenchError:
        return
    counted = sum(
        n for rule, n in trace.cleaning.items() if rule.startswith(("drop", "changed_li"))
    )
    assert 1 + len(trace) + counted == sum(bool(line.strip()) for line in content.split("\n"))


def test_the_work_of_a_real_slurm_counts_once():
    trace = load_trace(SLURM_QUIRKS.with_name("slurm_22.txt"), "standard", procs=32)
    jobs = [*zip(trace.width.tolist(), trace.run.tolist(), strict=True)]
    assert jobs[-2:] == [(16, 49), (8, 53)]  # resized after 49 of its 102 s
    assert {(4, 321), (4, 401), (32, 199), (32, 303), (8, 149), (8, 303)} < set(jobs)
    assert (len(set(trace.job_id)), trace.width @ trace.run) == (34, 29_508)
    assert "2 jobs are components of heterogeneous jobs" in caveats(trace)


def times(submit, start, end, **more):
    stamps = {"Submit": submit, "Start": start, "End": end}
    return {title: str(1_740_000_000 + time) for title, time in stamps.items()} | more


@pytest.mark.parametrize("middle_start", [10, 50])
@pytest.mark.parametrize("turned", [list, reversed])
def test_a_job_resized_twice_is_three_pieces(load, middle_start, turned):
    rows = [
        times(0, 10, 50, NCPUS="4"),
        times(50, middle_start, 80, NCPUS="3"),
        times(80, 10, 200, NCPUS="2"),
    ]
    trace = load(sacct(*turned(rows)), procs=4)
    assert [trace.width.tolist(), trace.run.tolist()] == [[4, 3, 2], [40, 30, 120]]
    assert [trace.submit.tolist(), trace.recorded_wait.tolist()] == [[0, 50, 80], [10, 0, 0]]


def test_one_cluster_is_kept_with_its_own_ids(load):
    content = sacct({"Cluster": "a", "Partition": "p"}, {"Cluster": "b", "Partition": "q"})
    trace = load(content, procs=4, cluster="b")
    assert (trace.job_id.tolist(), trace.cleaning["dropped_other_cluster"]) == ([7], 1)
    assert len(load(content, procs=4, cluster="a,b")) == 2
    assert len(load(content, procs=4, partition="q")) == 1
    with pytest.raises(SchedbenchError, match="Choose from 'a', 'b'"):
        load(content, procs=4, cluster="c")
    with pytest.raises(SchedbenchError, match="records no clusters"):
        load(sacct({}), procs=4, cluster="c")


@pytest.mark.parametrize("before", ["JobID", "104|", "lines"])
def test_an_error_of_saccts_is_passed_on(load, before):
    trace = load(QUIRKS.replace(before, f"sacct: error: timed out\n{before}"), procs=2048)
    assert contents(trace) == contents(load(QUIRKS, procs=2048))
    assert "jobs may be missing: 'sacct: error: timed out'" in caveats(trace)


@pytest.mark.parametrize(
    ("stamps", "elapsed", "wait", "run"),
    [
        (("03-30T01:20", "03-30T01:30", "03-30T03:10"), None, 10, 40),
        (("03-30T01:55", "03-30T03:05", "03-30T03:25"), None, 10, 20),
        (("10-26T01:00", "10-26T01:30", "10-26T03:30"), None, 30, 180),
        (("10-26T02:40", "10-26T02:50", "10-26T02:10"), None, 10, 20),
        (("10-26T02:50", "10-26T02:10", "10-26T02:30"), None, 20, 20),
        (("10-26T01:00", "10-26T02:30", "10-26T03:10"), "2400", 150, 40),
    ],
)
def test_summer_time(load, stamps, elapsed, wait, run):
    row = {k: f"2025-{t}:00" for k, t in zip(("Submit", "Start", "End"), stamps, strict=True)}
    content = sacct(row | {"ElapsedRaw": elapsed})
    trace = load(content, procs=4, timezone="Europe/Berlin")
    assert (trace.recorded_wait.tolist(), trace.run.tolist()) == ([60 * wait], [60 * run])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"End": "2025-03-10T08:00:00"}], "on 2025-03-09 summer time"),
        ([{}, dict.fromkeys(("Submit", "Start", "End"), "2025-03-10T08:00:00")], "summer time"),
        ([{"Submit": "1740816000"}], "Only some of its times name a zone"),
    ],
)
def test_a_time_zone_is_asked_for_where_it_could_matter(load, rows, message):
    with pytest.raises(SchedbenchError, match=f"{message}.*--timezone"):
        load(sacct(*rows), procs=4)
    assert len(load(sacct(*rows), procs=4, timezone="UTC")) == 1


@pytest.mark.parametrize(
    "row",
    [
        times(0, 10, 10**7),
        dict.fromkeys(("Submit", "Start"), "2025-03-30T08:00:00") | {"End": "2025-03-31T08:00:00"},
        {"End": None, "ElapsedRaw": "9000000"},
        {"JobName": "a|5", "Eligible": ROW["Submit"], "ReqCPUS": "4", "Comment": "c"},
    ],
    ids=["unix-times", "after-the-change", "no-end", "a-number-in-a-name"],
)
def test_no_time_zone_is_needed_elsewhere(load, row):
    assert len(load(sacct(row), procs=4)) == 1


def test_an_unknown_time_zone_is_refused(load):
    with pytest.raises(SchedbenchError, match="'CEST', which is no known time zone"):
        load(sacct({}), procs=4, timezone="CEST")


def test_fixed_widths_that_cut_names_short_say_so(load):
    header = "JobID   User Submit Start End NCPUS\n----- ------ ------ ----- --- -----\n"
    assert "sacct cut some names short" in caveats(
        load(header + "    1 maxim+     10    20  30     4", procs=4)
    )


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ([{"JobID": "1.0"}, {"JobID": "2.0"}], 2),
        ([{"JobID": "1.00", "User": None}], 2),
        ([{"JobID": "1"}, {"JobID": "2.0"}], 3),
        ([{"JobID": "999"}, {"JobID": "1.234"}], 3),
        ([{"JobID": "1_2", "JobIDRaw": "3.0"}], 2),
    ],
)
def test_ids_saved_as_decimals_are_named(load, rows, line):
    with pytest.raises(SchedbenchError, match=f"line {line}: .* saved them as decimals"):
        load(sacct(*rows), procs=4)


def test_true_steps_are_not_taken_for_decimals(load):
    rows = {"JobID": "6.0", "User": ""}, {"JobID": "7"}, {"JobID": "7.0"}
    assert load(sacct(*rows), procs=4).cleaning["dropped_step"] == 2
