import pytest

from schedbench.dispatch import job_file, read_workload, run_dispatch
from schedbench.errors import SchedbenchError

CLEAN = "Arrival,Duration,CPU,Memory\n0,1000,0.25,0.125\n2,3,0.5,0\n"
SAVED = {
    "clean": CLEAN.encode(),
    "semicolons": b"Arrival;Duration;CPU;Memory\r\n0;1000;0,25;0,125\r\n2;3;0,5;0\r\n",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "case and spaces": CLEAN.replace("Arrival,Duration", " ARRIVAL , duration").encode(),
    "blank rows": ("\n" + CLEAN.replace("\n", "\n,,,\n\n")).encode(),
    "title": ("Jobs; by arrival, März\n\n" + CLEAN).encode("cp1252"),
    "separator hint": ("sep=,\n" + CLEAN).encode(),
    "empty columns": CLEAN.replace("\n", ",,\n").encode(),
    "other order": b"CPU,Duration,Memory,Arrival\n0.25,1000,0.125,0\n0.5,3,0,2",
    "labels": b",Job ID,Arrival,Duration,CPU,Memory,Note\n0,7,0,1000,.25,.125,x\n1,8,2,3,.5,0,\n",
    "formatted": b'Arrival,Duration,CPU,Memory\n0,"1,000",25%,12.5%\n2.000,3.0,5E-1,0%\n',
    "formatted abroad": b"Arrival;Duration;CPU;Memory\n0;1.000;25 %;12,5 %\n2,000;3,0;0,5;0\n",
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "jobs.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_workload(path)

    return read


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_file_reads_like_a_clean_one(read, form):
    workload = read(SAVED[form])
    assert workload.arrival.tolist() == [0, 2]
    assert workload.duration.tolist() == [1000, 3]
    assert workload.demand.tolist() == [[0.25, 0.125], [0.5, 0]]
    assert workload.resource_names == ("CPU", "Memory")


def test_a_column_that_is_left_out_is_mentioned(read, capsys):
    read(SAVED["labels"])
    assert "'Note' is not read as a resource" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\nArrival,CPU\n0,0.1\n", "Row 2 has no Duration column"),
        ("0,1,0.1\n", "Row 1 has no Arrival or Duration column"),
        ("Arrival,Duration\n0,1\n", "Row 1 has no resource column"),
        ("Arrival,Duration,CPU,cpu\n0,1,0.1,0.1\n", "Row 1 has the column 'cpu' twice"),
        ("Arrival,Duration,CPU\n", "no jobs"),
        ("", "empty"),
        (CLEAN + "\n4,-3,0.1,0.1\n", "Row 5: the duration is -3"),
        (CLEAN + "4,3,0.1,1.2\n", "Row 4: the demand for Memory is 1.2. It can never fit"),
        (CLEAN + "4,3,-0.1,0.1\n", "Row 4: the demand for CPU is -0.1"),
        (CLEAN + "4,3,0.1\n", "Row 4: Memory is empty"),
        (CLEAN + "soon,3,0.1,0.1\n", "Row 4: Arrival is 'soon'"),
        (CLEAN + "4,3,0,1,0,1\n", "Row 4 has more cells"),
        (CLEAN + "4,3,0.1,1\n", "Row 4: the demand for Memory is 1. It can never fit"),
    ],
)
def test_mistakes_name_the_row(read, content, message):
    with pytest.raises(SchedbenchError, match=message):
        run_dispatch(read(content), exact_fit=False)


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(job_file, "MAX_CELLS", 7)
    with pytest.raises(SchedbenchError, match="Row 3 is past the limit of 7 cells"):
        read(CLEAN)
