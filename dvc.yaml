# `dvc repro` runs these in order. Every choice is in params.yaml.
#
# Committed outputs are `cache: false` and `persist: true`: git holds them, and DVC never deletes
# them. A training stage depends only on its trace's summary, its own settings and its learner's
# code, so nothing else can retrain it.
stages:
  fetch:
    desc: Download the traces, and note which are here.
    cmd: schedbench stage fetch
    always_changed: true
    outs:
      - data/traces.json: {cache: false}

  reference:
    desc: SJF slowdowns of each trace and training window. A missing trace keeps its summary.
    cmd: schedbench stage reference
    deps:
      - data/traces.json
      - benchmark/schedbench/traces
      - benchmark/schedbench/batch
      - benchmark/schedbench/learning/references.py
      - benchmark/schedbench/study/stages/reference.py
    params:
      - traces
      - learning
    outs:
      - data/references: {cache: false}
      - references: &committed {cache: false, persist: true}

  evaluate:
    desc: Check every case against its record, and write the reports.
    cmd: pytest -q suites/ --benchmark-only --benchmark-json timings/suites.json
    always_changed: true
    deps:
      - references
      - models
    outs:
      - reports/README.md: *committed
    metrics:
      - reports/metrics.json: *committed
      # With the cases that have no record yet, for `dvc exp run -S`.
      - unrecorded/metrics.json: {persist: true}

plots:
  - reports/curves:
      x: step
      y: value
