"""A user's study of packing, from training to its page."""

from pathlib import Path

import schedbench
from tests.packing.test_packing import NODES, PODS

PARAMS = """
format_version: 2
packing:
  lists: [a/pods.csv, b/pods.csv, synthetic]
  nodes: nodes.csv
  policies: [evolved]
  evolved: {lists: [a/pods.csv], settings: {generations: 1, population: 8, windows: 1}}
"""


def test_it_is_trained_recorded_and_judged_as_pack_judges(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"a/pods.csv": PODS, "b/pods.csv": PODS + "c,1,1,1,250,\n", "nodes.csv": NODES}
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    Path("params.yaml").write_text(PARAMS.replace("  nodes: nodes.csv\n", ""))
    assert "needs `nodes`" in cli("record").err
    Path("params.yaml").write_text(PARAMS)
    assert "schedbench stage packing" in cli("record").err
    assert cli("stage", "packing").code == cli("record").code == 0
    page = Path("reports/packing.md").read_text()
    assert "| a/pods.csv | trained on |" in page
    assert "| b/pods.csv | never seen |" in page
    answer = schedbench.pack("synthetic", model := "models/packing/evolved.safetensors")
    verdict = next(each.verdict for each in answer.policies if each.policy == model)
    assert f"| synthetic | never seen | {verdict} |" in page
