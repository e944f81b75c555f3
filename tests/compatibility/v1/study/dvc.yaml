# `dvc repro` runs these in order, with the `schedbench` and `pytest` that are on PATH.
stages:
  fetch:
    desc: Download the traces, and note which are here.
    cmd: schedbench stage fetch
    always_changed: true
    outs:
      - data/traces.json: {cache: false}

  evaluate:
    desc: Check every case against its record, and write the reports.
    cmd: pytest -q suites/ --benchmark-only
    always_changed: true
    deps:
      - data/traces.json
    outs:
      # git holds the reports, and DVC never deletes them.
      - reports/README.md: {cache: false, persist: true}
    metrics:
      - reports/metrics.json: {cache: false, persist: true}
      # With the cases that have no record yet, for `dvc exp run -S`.
      - unrecorded/metrics.json: {persist: true}
