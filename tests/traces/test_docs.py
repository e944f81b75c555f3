import re
import shlex
import shutil
from pathlib import Path

from schedbench.traces.loading import load_trace
from tests.traces.samples import SLURM_QUIRKS

DOCS = Path(__file__).parents[2] / "docs"
PAGE = "".join((DOCS / name).read_text("utf-8") for name in ("traces.md", "logs.md"))


def test_the_pages_examples_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCHEDBENCH_TRACE_DIR", str(tmp_path))
    shutil.copy(SLURM_QUIRKS, "jobs.txt")
    Path("jobs.csv").write_text("queued,runtime,nodes,limit,owner\n0,60,1,5,ann")
    for command in re.findall(r"^schedbench (.*)", PAGE, re.MULTILINE):
        assert cli(*shlex.split(command, comments=True)).code == 0, command
    exec(re.search(r"```python(.*?)```", PAGE, re.DOTALL)[1], {})
    assert (len(load_trace("site.swf.gz")), len(load_trace("mine.swf"))) == (5, 2)


def test_the_columns_of_the_pages_sacct_command_are_read(load):
    header = re.search(r"--format (\S+)", PAGE)[1].replace(",", "|")
    row = "5_1|6|u1|a1|main|1740816000|1740816010|1740816030|1740816130|100|5|4|3|COMPLETED"
    trace = load(f"{header}\n{row}\n", procs=4)
    assert [*trace.job_id, *trace.recorded_wait, *trace.run, *trace.estimate] == [6, 20, 100, 300]
