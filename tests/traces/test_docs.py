import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "logs.md").read_text("utf-8")


def test_the_columns_of_the_pages_sacct_command_are_read(load):
    header = re.search(r"--format (\S+)", PAGE)[1].replace(",", "|")
    row = "5_1|6|u1|a1|main|1740816000|1740816010|1740816030|1740816130|100|5|4|3|COMPLETED"
    trace = load(f"{header}\n{row}\n", procs=4)
    assert [*trace.job_id, *trace.recorded_wait, *trace.run, *trace.estimate] == [6, 20, 100, 300]
