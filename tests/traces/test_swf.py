import pytest
from hypothesis import given
from hypothesis import strategies as st

from schedbench.errors import SchedbenchError
from schedbench.traces import text
from tests.traces.samples import THREE_JOBS, contents, job, swf


def test_every_field_lands_in_its_column(load):
    line = "1 2 3 4 5 6.5 7 8 9 10 11 12 13 14 15 16 17 18"
    assert contents(load(swf(line))) == {
        "procs": 8, "job_id": [1], "submit": [2], "recorded_wait": [3], "run": [4], "width": [5],
        "estimate": [9], "memory": [10], "user": [12], "group": [13], "executable": [14],
        "queue": [15],
    }  # fmt: skip


@pytest.mark.parametrize(
    "header",
    [
        ";MaxNodes:1664",
        "; MaxProcs: 1664 (72, 1368, 224)\n; MaxNodes: 184",
        "  ;  maxprocs :\t1,664",
        "; MaxProcs: N/A\n; MAXNODES: 1664",
        "; MaxProcs: -1\n; MaxProcs: 1664.0\n; MaxProcs: 1664",
        "; Note: MaxProcs: 2 was a typo\n; MaxProcs: 1664",
    ],
)
def test_machine_size(load, header):
    assert load(swf(job(1), header=header)).procs == 1664
    assert load(swf(job(1), header, header="")).procs == 1664


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("; MaxProcs: N/A", r"log\.swf does not give the machine's size"),
        ("; MaxProcs: 8\n; MaxProcs: 16", "line 2: MaxProcs is 16 here, but 8 above"),
        ("; MaxProcs: 4K", "line 1: MaxProcs is '4K'"),
        ("; MaxProcs: 1.024", "line 1: MaxProcs is '1.024'"),
        ("; MaxProcs: 99999999999", "from 1 to 1,000,000,000"),
    ],
)
def test_an_unclear_machine_size_needs_procs(load, header, message):
    with pytest.raises(SchedbenchError, match=f"{message}.*--procs"):
        load(swf(job(1), header=header))
    assert load(swf(job(1), header=header), procs=3).procs == 3


@pytest.mark.parametrize("procs", [0, -4, 2.5])
def test_procs_must_be_a_positive_whole_number(load, procs):
    with pytest.raises(SchedbenchError, match="must be a whole number"):
        load(THREE_JOBS, procs=procs)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("4 5 6", "expected 18 fields but found 3"),
        (job(4) + " 0", "expected 18 fields but found 19"),
        (job(4, run="ten"), "field 4, 'ten', is not a number"),
        (job(4, run="1,5"), "field 4, '1,5', is not a number"),
        (job(4, requested=0.5), r"field 8 \(requested\) is 0.5, but must be a whole"),
        (job(4, run="nan"), r"field 4 \(run\) is nan"),
        (job(4, submit=10**10 + 1), r"field 2 \(submit\) .* limit of 10,000,000,000"),
        (job(4, user=10**30), r"field 12 \(user\)"),
        (job(4, run=-(2**63)), r"field 4 \(run\)"),
        (job(4) + " " + job(5), "expected 18 fields but found 36"),
    ],
)
@pytest.mark.parametrize("block_size", [32, text.BLOCK_SIZE])
def test_a_broken_line_is_named(load, monkeypatch, line, message, block_size):
    monkeypatch.setattr(text, "BLOCK_SIZE", block_size)
    with pytest.raises(SchedbenchError, match=rf"log\.swf, line 5: {message}"):
        load(THREE_JOBS + line + "\n" + job(9))


def test_a_header_alone_has_no_jobs(load):
    with pytest.raises(SchedbenchError, match="has no jobs"):
        load(swf())


def test_decimals_round_to_the_nearest_second(load):
    trace = load(swf(job(1, submit=0.4, run=9.5), job(2, submit="1e2", run=10.49)))
    assert (trace.submit.tolist(), trace.run.tolist()) == ([0, 100], [10, 10])


@given(
    jobs=st.dictionaries(
        st.integers(0, 10**15),
        st.tuples(st.integers(0, 10**10), st.integers(1, 10**10), st.integers(1, 8)),
        min_size=1,
    ),
    gap=st.sampled_from([" ", "\t", "   "]),
    ending=st.sampled_from(["\n", "\r\n", " \n\n", " ; a remark\n"]),
    decimals=st.sampled_from(["", ".0", ".00"]),
)
def test_any_spelling_of_any_jobs_reads_back_in_order(load, jobs, gap, ending, decimals):
    lines = [gap + gap.join(n + decimals for n in job(i, *jobs[i]).split()) for i in jobs]
    trace = load(ending.join([*lines, "; MaxProcs: 8"]))
    expected = sorted((submit, i, run, width) for i, (submit, run, width) in jobs.items())
    assert list(zip(trace.submit, trace.job_id, trace.run, trace.width, strict=True)) == expected


@given(at=st.integers(0, len(THREE_JOBS)), cut=st.integers(0, 30), junk=st.binary(max_size=6))
def test_damage_gives_a_message_or_accounts_for_every_line(load, at, cut, junk):
    content = THREE_JOBS.encode()[:at] + junk + THREE_JOBS.encode()[at + cut :]
    try:
        trace = load(content)
    except SchedbenchError:
        return
    lines = [line for line in content.splitlines() if len(line.partition(b";")[0].split()) > 1]
    dropped = sum(count for rule, count in trace.cleaning.items() if rule.startswith("dropped"))
    assert len(trace) + dropped == len(lines)


def part(job_id, submit, run, status, width=2):
    fields = job(job_id, submit, run, width).split()
    return " ".join([*fields[:10], str(status), *fields[11:]])


PARTS = [part(2, 5, 30, 2), part(2, -1, 30, 2), part(2, -1, 30, 2), part(2, -1, 10, 3)]


@pytest.mark.parametrize(
    "lines",
    [[job(2, 5, 100, 2), *PARTS], [*PARTS, job(2, 5, 100, 2)], PARTS, PARTS + PARTS],
    ids=["double", "summary-last", "parts-alone", "joined-twice"],
)
def test_a_preempted_job_is_one_job(load, lines):
    trace = load(swf(job(1), *lines, part(3, 9, 7, 4)))
    assert [trace.job_id.tolist(), trace.submit.tolist()] == [[1, 2, 3], [0, 5, 9]]
    assert trace.run.tolist() == [10, 100, 7]


def test_jobs_with_no_id_are_never_taken_for_copies(load):
    assert len(set(load(swf(job(-1), job(-1), job(-1))).job_id)) == 3


@pytest.mark.parametrize(
    "title",
    [
        "# JobID Submit Wait, by a script",
        "JobID Submit Wait Run " + "x " * 14,
        "Job Number\tSubmit Time\tWait Time\tRun Time" + "\tx" * 14,
        "Our cluster's jobs",
    ],
)
@pytest.mark.parametrize("extra", ["", " 0 7", " {3,3} a|b|c 1:ppn=4"])
def test_titles_and_extra_fields_change_no_job(load, title, extra):
    header, *lines = THREE_JOBS.splitlines()
    trace = load(swf(title, *(line + extra for line in lines), title, header=header))
    assert contents(trace) == contents(load(THREE_JOBS))
    assert trace.cleaning.get("changed_extra_fields", 0) == 3 * bool(extra)
