"""What holds for every format, and what is particular to the smaller ones."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schedbench.errors import SchedbenchError
from schedbench.traces import accounting, log, text
from schedbench.traces.loading import load_trace
from tests.traces.samples import SLURM_QUIRKS
from tests.traces.writing import MAP, WRITERS, ZONE, Job

JOBS = st.lists(
    st.builds(
        Job,
        id=st.integers(1, 4),  # so that ids repeat
        submit=st.integers(0, 9999).map(lambda day: 10**9 + 86_400 * day),
        wait=st.integers(0, 40_000),
        run=st.integers(1, 6000),
        width=st.integers(1, 99),
        minutes=st.integers(100, 9999),
        user=st.sampled_from(["ann", "bo"]),
        name=st.sampled_from(["", "a b", "x|y|z", "größe,q;r"]),
    ),
    min_size=1,
    max_size=8,
    unique_by=lambda job: job.submit,
)


def read(load, kind, jobs):
    columns = MAP if kind.startswith("csv") else None
    return load(WRITERS[kind](jobs), procs=99, timezone=ZONE, columns=columns)


@pytest.mark.parametrize("kind", WRITERS)
@settings(max_examples=20)
@given(jobs=JOBS, copies=st.integers(0, 2))
def test_any_jobs_read_back_once_each(load, kind, jobs, copies):
    trace = read(load, kind, jobs + jobs[:copies])
    jobs = sorted(jobs, key=lambda job: job.submit)
    assert (trace.submit - trace.submit[0]).tolist() == [j.submit - jobs[0].submit for j in jobs]
    read_back = zip(trace.run, trace.width, trace.estimate / 60, strict=True)
    assert list(read_back) == [job[3:6] for job in jobs]
    assert len(set(trace.job_id)) == len(jobs)
    assert {job.id for job in jobs} <= set(trace.job_id)
    if kind != "batsim":
        assert trace.recorded_wait.tolist() == [job.wait for job in jobs]
    if kind not in ("batsim", "swf"):
        assert [trace.user_names[user] for user in trace.user] == [job.user for job in jobs]


@pytest.mark.parametrize("kind", WRITERS)
def test_the_job_limit_refuses_before_the_jobs_are_parsed(load, monkeypatch, kind):
    jobs = [Job(i, 10**9 + i, 0, 60, 1, 100, "ann", "a") for i in range(1, 121)]
    monkeypatch.setattr(text, "BLOCK_SIZE", 2000)
    monkeypatch.setattr(accounting, "ROWS_AT_ONCE", 10)
    monkeypatch.setattr(log, "MAX_JOBS", 120)
    assert len(read(load, kind, jobs)) == 120
    monkeypatch.setattr(log, "MAX_JOBS", 100)
    jobs[80] = jobs[80]._replace(submit=10**11)  # Parsing would stop here.
    with pytest.raises(SchedbenchError, match="past the limit of 100 jobs"):
        read(load, kind, jobs)


@pytest.mark.parametrize("flag", ["REQUEUED", "RESIZING", "REVOKED", "REQUEUE_HOLD"])
def test_a_flag_in_saccts_json_wins_over_pending(load, flag):
    export = json.loads(WRITERS["sacct-json"]([Job(i, 9, 1, i, 1, 9, "u", "") for i in (1, 2, 3)]))
    export["jobs"][0]["state"]["current"] = ["PENDING", flag]
    export["jobs"][1]["state"]["current"] = ["PENDING"]
    export["jobs"][2]["state"]["current"] = ["PENDING", flag]
    export["jobs"][2]["time"]["start"] = 0
    trace = load(json.dumps(export), procs=1)
    assert (trace.job_id.tolist(), trace.cleaning["dropped_never_started"]) == ([1], 2)


def test_pbs_reruns_arrays_and_jobs_that_never_ended(load):
    facts = "user=u ctime=1000 etime=1000 Resource_List.ncpus=2"
    events = [
        "L;license;floating license hour:0",
        f"R;1.h;{facts} start=1010 end=1110 resources_used.walltime=00:01:40",
        f"E;1.h;{facts} start=1200 end=1250 resources_used.walltime=00:02:30",
        f"E;2[].h;{facts} start=1300 end=9000",
        f"E;2[1].h;{facts} start=1300 end=1400 resources_used.walltime=30",
        f"E;3.h;{facts} start=0 end=1400",
        *("R;4.h;", "Q;4.h;queue=q", "S;4.h;user=u", "Q;5.h;queue=q"),
    ]
    trace = load("\n".join(f"02/03/2025 09:00:00;{event}" for event in events), procs=2)
    jobs = zip(trace.submit, trace.recorded_wait, trace.run, strict=True)
    assert list(jobs) == [(0, 10, 100), (0, 300, 30), (110, 90, 50)]
    rules = ("array_parent", "untimed_rerun", "still_running", "never_started")
    assert [trace.cleaning[f"dropped_{rule}"] for rule in rules] == [1, 1, 1, 2]


def batsim(profile, /, **job):
    job = {"id": "w0!a", "subtime": 5.4, "res": 2, "profile": "p"} | job
    profiles = {
        "p": profile,
        "d": {"type": "DelayProfile", "delay": 10.25},
        "fails": {"type": "delay", "delay": 100, "ret": 1},
        "fails-within": {"type": "composed", "seq": ["fails", "d"], "repeat": 2},
        "fails-after": {"type": "composed", "seq": ["d"], "repeat": 4, "ret": 2},
    }
    return json.dumps({"profiles": profiles, "jobs": [job], "nb_res": 4}, indent=1)


def test_batsim_sequences_and_walltimes(load):
    sequence = {"type": "composed", "seq": ["d", "d"], "repeat": 2}
    trace = load(batsim(sequence))
    assert (trace.procs, trace.submit.tolist(), trace.run.tolist()) == (4, [5], [41])
    assert load(batsim(sequence, walltime=30)).run.tolist() == [30]


@pytest.mark.parametrize(
    ("part", "run"), [("fails", 110), ("fails-within", 110), ("fails-after", 51)]
)
def test_a_batsim_sequence_stops_at_the_first_failure(load, part, run):
    sequence = {"type": "composed", "seq": ["d", part, "d"], "repeat": 3}
    assert load(batsim(sequence)).run.tolist() == [run]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (batsim({"type": "parallel_homogeneous"}), "'parallel_homogeneous' depends on .* platform"),
        (batsim({}, profile="q"), "profile 'q' gives no run time .'q' is missing"),
        (batsim({"type": "composed", "seq": ["p"]}), "profile 'p' gives no run time"),
        (batsim({}, res="two"), "job 1: res is 'two'"),
        ('{"jobs": [{"job_id": 1, "submit_time": 5}]}', "job 1: it is not as `sacct --json`"),
        ("JobId=1 UserId=u(1) StartTime=5", "line 1: .* jobcomp log has no SubmitTime"),
        ("02/03/2025 09:00:00;E;1.h;user=u end=1700000000", "line 1: this E record has no"),
        ("02/03/2025 09:00:00;Q;1.h;queue=q\njunk", "line 2: this is no record of a PBS"),
        ("submit,run,width\n0,1,2\n3,4", "line 3: expected 3 fields but found 2"),
        ("job_id,submit,run,width\n1,5,9,1\nTotal,5,9,1", "line 3: this is a row of totals"),
        ("submit,run,width\n0,2:30,2", "line 2: run is '2:30', but must have hours"),
        ("submit,run,width\n01/02/2025 09:00,5,2", "line 2: submit is '01/02/2025 09:00'"),
        ("submit,run,width\n45691.375,60,2", "line 2: .* date serial"),
        ("submit,run,width\n45691,600,2\n45692,60,2", "submit looks like a spreadsheet's"),
        ("submit,run,width,run\n0,1,2,3", "has 2 columns titled 'run'"),
        ("\t".join(["submit", *"abcdefghijklmnopq"]) + "\n" + "1\t" * 17 + "1", "is a table"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_is_named(load, content, message):
    with pytest.raises(SchedbenchError, match=message):
        load(content, procs=4)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("submit=a,run=b", "Say which column is width"),
        ("submit=a,run=b,width=z", "0 columns titled 'z'. Its columns are: 'a', 'b', 'c'"),
        ("submit=a,run=b:weeks,width=c", "Unknown unit for run 'weeks'"),
        ("submit=a,runtime=b", "Unknown name in --columns 'runtime'"),
        ("submit=a,submit=b", "Give each name once"),
    ],
)
def test_a_bad_map_is_explained(load, columns, message):
    with pytest.raises(SchedbenchError, match=message):
        load("a,b,c\n0,1,2", procs=4, columns=columns)


@pytest.mark.parametrize(
    "content",
    ["submit,run,width\n0,9,1\n0,9,1", "job_id,task,submit,run,width\nj,1,0,9,1\nj,2,0,9,1"],
)
def test_the_like_rows_of_an_array_are_all_kept(load, content):
    assert load(content, procs=4).run.tolist() == [9, 9]


@pytest.mark.parametrize("runs", [[3000], [5, 20, 30, 3000]], ids=["most", "some"])
def test_estimates_that_look_like_minutes_need_a_unit(load, runs):
    content = "submit,run,width,estimate\n" + "".join(f"0,{run},1,60\n" for run in runs)
    with pytest.raises(SchedbenchError, match="--columns estimate=estimate:min"):
        load(content, procs=4)
    for unit, estimate in (("min", 3600), ("s", 60)):
        trace = load(content, "blind", procs=4, columns=f"estimate=estimate:{unit}")
        assert set(trace.estimate) == {estimate}


@pytest.mark.parametrize(
    "rows", ["0,3000,1,00:01:00", "0,90,1,60", "0,9,1,60\n" * 9 + "0,3000,1,60"]
)
def test_jobs_may_overrun_estimates_that_are_plainly_seconds(load, rows):
    assert set(load(f"submit,run,width,estimate\n{rows}", "blind", procs=4).estimate) == {60}


@pytest.mark.parametrize(("file", "name"), [("lsb.acct", "LSF"), ("accounting", "Grid Engine")])
def test_a_format_that_is_not_read_is_named(file, name):
    with pytest.raises(SchedbenchError, match=f"this is {name}"):
        load_trace(SLURM_QUIRKS.with_name(file))


@pytest.mark.parametrize("none", ["-1", "-1.0", "-1.000000", "-1.00E+00", "-1."])
def test_minus_one_is_unknown_in_any_spelling(load, none):
    rows = [f"0,9,1,{none},{none},{none},{none}", f"{none},9,1,9,0,1,u", f"0,9,{none},9,0,1,u"]
    content = "\n".join(["submit,run,width,estimate,wait,memory,user", *rows])
    trace = load(content, "standard", procs=4)
    assert [*trace.recorded_wait, *trace.memory, *trace.user] == [-1, -1, -1]
    assert trace.cleaning["changed_estimate_missing"] == 1


@pytest.mark.parametrize("kind", WRITERS)
def test_a_limit_of_centuries_is_no_limit(load, kind):
    trace = read(load, kind, [Job(1, 10**9, 0, 60, 1, 5 * 10**8, "ann", "a")])
    assert trace.estimate.tolist() == [60]


@pytest.mark.parametrize(
    "kind",
    ["sacct'|'", "xdmod", "sacct-json", "jobcomp", "pbs-pro", "batsim", "swf", "csv','", "parquet"],
)
def test_a_share_of_a_processor_is_refused(load, kind):
    jobs = [Job(1, 10**9, 0, 60, 2.5, 100, "ann", "a")]
    with pytest.raises(SchedbenchError, match=r"(line|job|row) \d: .*must be a whole number"):
        read(load, kind, jobs)


def test_rows_of_one_id_come_in_one_order_in_every_process(tmp_path):
    rows = [f"7,0,600,{width},{user},{user * width}" for width in (4, 1, 3, 2) for user in "ab"]
    (path := tmp_path / "a.csv").write_text("\n".join(["job_id,submit,run,width,user,x", *rows]))
    script = (
        "import sys; from schedbench.traces.loading import load_trace; "
        "trace = load_trace(sys.argv[1], procs=4); print(*trace.width, *trace.user, sep='')"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        output = subprocess.check_output([sys.executable, "-c", script, path], env=environment)
        assert output.strip() == b"1122334412121212"


@pytest.mark.parametrize(
    "content",
    [
        *(f"submit{d}run{d}width\n0{d}3.600{d}4" for d in ";\t|"),
        "submit;run;width\n1.010;60;4",
        "submit;run;width\n0;60;1.000",
        "submit;run;width;estimate\n2025-03-01 08:00:00.5;60;4;86.400",
        "submit,run,width\n0,3.600,4\n0,900,4",
        "JobID;Submit;Start;ElapsedRaw;NCPUS\n1;5;5;3.600;4",
        "JobID;Submit;Start;ElapsedRaw;NCPUS;TimelimitRaw\n1;5;5;60;4;1.440",
    ],
)
def test_a_point_that_may_separate_thousands_is_refused(load, content):
    with pytest.raises(SchedbenchError, match=r"line 2: .* may separate thousands"):
        load(content, procs=4)


@pytest.mark.parametrize(
    "content",
    [
        "submit,run,width\n0,3.600,4\n9,900.000,4",
        "submit,run,width\n0,3.601,4\n9,900,4",
        "submit;run;width\n0;3.600;4\n0.750;900;4",
        "submit;run;width;user\n0;3.6;4;1.001\n9;900;4;1.002",
    ],
)
def test_points_that_are_plainly_decimal_are_read(load, content):
    assert load(content, procs=4).run.tolist() == [4, 900]


def test_a_table_whose_limits_have_another_title_is_asked_about(load):
    content = "submit,run,width,walltime\n0,9,1,60"
    with pytest.raises(SchedbenchError, match="--columns estimate=walltime"):
        load(content, procs=4)
    assert load(content, procs=4, columns="estimate=walltime").estimate.tolist() == [60]
    assert load(content, procs=4, columns="estimate=").estimate.tolist() == [9]


@pytest.mark.parametrize(
    ("kind", "gap"), [("pbs-pro", ""), ("pbs-pro", "\n"), ("pbs-pro", "\0" * 9), ("jobcomp", "")]
)
def test_a_record_torn_anywhere_costs_no_other_and_is_never_misread(load, kind, gap):
    jobs = [Job(i, 10**9 + i, 0, 3671 * i, i, 999, f"u{i}", "a") for i in (1, 2, 3)]
    first, torn, last = (WRITERS[kind]([job]).splitlines()[-1].strip() for job in jobs)
    for end in range(1, len(torn), 1 if gap == "\n" else 7):
        trace = load(f"{first}\n{torn[:end]}{gap}{last}\n", procs=3, timezone=ZONE)
        assert len(trace) + trace.cleaning.get("dropped_torn", 0) == 3
        assert {1, 3} <= set(trace.job_id)
        assert trace.job_id.tolist() == trace.width.tolist() == (trace.run / 3671).tolist()


def test_the_servers_of_a_pbs_log_are_clusters(load):
    one = WRITERS["pbs-pro"]([Job(1, 10**9, 0, 60, 1, 9, "u", "a")])
    content = one + one.replace(".head", ".other.example")
    with pytest.raises(SchedbenchError, match=r"2 clusters: 'head' \(1\), 'other' \(1\)"):
        load(content, procs=4)
    assert len(load(content, procs=4, cluster="other")) == 1
    assert load(content, procs=4, cluster="head,other").run.tolist() == [60, 60]
