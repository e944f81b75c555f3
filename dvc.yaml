# `dvc repro` runs these in order. Every choice is in params.yaml.
#
# Committed outputs are `cache: false` and `persist: true`: git holds them, and DVC never deletes
# them. A training stage depends only on its trace's summary, its own settings and its learner's
# code. tests/study/test_pipeline.py holds those lists to what each learner imports.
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
      - benchmark/schedbench/core
      - benchmark/schedbench/batch
      - benchmark/schedbench/learning/references.py
      - benchmark/schedbench/experiments/learning/references.py
    params:
      - traces
      - learning
    outs:
      - data/references: {cache: false}
      - references: &committed {cache: false, persist: true}

  train-paper-ppo:
    desc: PPO on RLScheduler's network.
    matrix:
      trace: ${learning.paper_ppo.traces}
      backfill: ${learning.paper_ppo.backfills}
      seed: ${learning.paper_ppo.seeds}
    cmd: schedbench stage train models/rlscheduler/${item.trace}/ppo-${item.backfill}-seed${item.seed}.safetensors
    deps:
      - references/${item.trace}.json
      - benchmark/schedbench/learning/ppo
      - benchmark/schedbench/learning/envs
      - benchmark/schedbench/learning/torch_networks.py
      - benchmark/schedbench/learning/references.py
      - benchmark/schedbench/batch/stepper.py
      - benchmark/schedbench/batch/features/picker.py
      - benchmark/schedbench/learning/task.py
      - benchmark/schedbench/experiments/learning/training.py
    params:
      - learning.paper_ppo.objective
      - learning.paper_ppo.settings
    outs:
      - models/rlscheduler/${item.trace}/ppo-${item.backfill}-seed${item.seed}.safetensors: *committed

  train-paper-es:
    desc: Evolution in RLScheduler's cells.
    matrix:
      trace: ${learning.paper_es.traces}
      backfill: ${learning.paper_es.backfills}
      seed: ${learning.paper_es.seeds}
    cmd: schedbench stage train models/rlscheduler/${item.trace}/es-${item.backfill}-seed${item.seed}.safetensors
    deps:
      - references/${item.trace}.json
      - benchmark/schedbench/learning/es
      - benchmark/schedbench/batch/features/evolved.py
      - benchmark/schedbench/learning/task.py
      - benchmark/schedbench/experiments/learning/training.py
    params:
      - learning.paper_es.objective
      - learning.paper_es.settings
    outs:
      - models/rlscheduler/${item.trace}/es-${item.backfill}-seed${item.seed}.safetensors: *committed

  train-held-out:
    desc: Evolution on the first 60% of a log.
    matrix:
      trace: ${learning.held_out.traces}
      seed: ${learning.held_out.seeds}
    cmd: schedbench stage train models/${learning.held_out.protocol}/${item.trace}/es-${learning.held_out.rules.backfill}-seed${item.seed}.safetensors
    deps:
      - references/${item.trace}.json
      - benchmark/schedbench/learning/es
      - benchmark/schedbench/batch/features/evolved.py
      - benchmark/schedbench/learning/task.py
      - benchmark/schedbench/experiments/learning/training.py
    params:
      - learning.held_out.objective
      - learning.held_out.rules
      - learning.held_out.settings
    outs:
      - models/${learning.held_out.protocol}/${item.trace}/es-${learning.held_out.rules.backfill}-seed${item.seed}.safetensors: *committed

  train-transfer:
    desc: Evolution on several logs.
    matrix:
      seed: ${learning.transfer.es.seeds}
    cmd: schedbench stage train models/blind/transfer/es-${learning.transfer.es.rules.backfill}-seed${item.seed}.safetensors
    deps:
      - references/transfer.json
      - benchmark/schedbench/learning/es
      - benchmark/schedbench/batch/features/evolved.py
      - benchmark/schedbench/learning/task.py
      - benchmark/schedbench/experiments/learning/training.py
    params:
      - learning.transfer.protocol
      - learning.transfer.es.objective
      - learning.transfer.es.rules
      - learning.transfer.es.settings
    outs:
      - models/blind/transfer/es-${learning.transfer.es.rules.backfill}-seed${item.seed}.safetensors: *committed

  train-forecast:
    desc: A forecaster and its evolved policy, on several logs. The package ships it as `learned`.
    matrix:
      seed: ${learning.transfer.forecast.seeds}
    cmd: schedbench stage train models/blind/transfer/forecast-${learning.transfer.forecast.rules.backfill}-seed${item.seed}.safetensors
    deps:
      - references/transfer.json
      - benchmark/schedbench/learning/forecast
      - benchmark/schedbench/learning/es
      - benchmark/schedbench/learning/torch_networks.py
      - benchmark/schedbench/batch/features/forecast
      - benchmark/schedbench/learning/task.py
      - benchmark/schedbench/experiments/learning/training.py
    params:
      - learning.transfer.protocol
      - learning.transfer.forecast.objective
      - learning.transfer.forecast.rules
      - learning.transfer.forecast.settings
    outs:
      - models/blind/transfer/forecast-${learning.transfer.forecast.rules.backfill}-seed${item.seed}.safetensors: *committed

  train-zones:
    desc: PPO on the Zones environment, over several logs.
    matrix:
      seed: ${learning.transfer.zones.seeds}
    cmd: schedbench stage train models/blind/zones/ppo-next-release-seed${item.seed}.safetensors
    deps:
      - references/transfer.json
      - benchmark/schedbench/learning/ppo
      - benchmark/schedbench/learning/envs
      - benchmark/schedbench/learning/torch_networks.py
      - benchmark/schedbench/learning/references.py
      - benchmark/schedbench/batch/stepper.py
      - benchmark/schedbench/batch/features/zones.py
      - benchmark/schedbench/learning/task.py
      - benchmark/schedbench/experiments/learning/training.py
    params:
      - learning.transfer.protocol
      - learning.transfer.zones.objective
      - learning.transfer.zones.settings
    outs:
      - models/blind/zones/ppo-next-release-seed${item.seed}.safetensors: *committed

  train-dispatch:
    foreach: ${dispatch.shapes}
    do:
      desc: The DQN for one shape of clusters.
      cmd: schedbench stage dispatch ${item}
      deps:
        - benchmark/schedbench/learning/dqn
        - benchmark/schedbench/learning/dqn_settings.py
        - benchmark/schedbench/learning/torch_networks.py
        - benchmark/schedbench/dispatch
      params:
        - dispatch.dqn
        - dispatch.loads
        - dispatch.steps
        - dispatch.weights
        - dispatch.exact_fit
      outs:
        - models/dispatch/dqn-${item}.safetensors: *committed

  train-packing:
    desc: Evolution of the packing policy. The package ships it as `evolved`.
    cmd: schedbench stage packing
    deps:
      - benchmark/schedbench/learning/packing
      - benchmark/schedbench/learning/es/search.py
      - benchmark/schedbench/learning/es/learner.py
      - benchmark/schedbench/learning/task.py
      - benchmark/schedbench/packing/evolved.py
    params:
      - packing.evolved
    outs:
      - models/packing/evolved.safetensors: *committed

  packing-archive:
    desc: Check every point of FGD's archived runs. A missing list keeps its findings.
    cmd: schedbench stage packing-archive
    deps:
      - data/traces.json
      - suites/expected/fgd_curves.csv.gz
      - benchmark/schedbench/packing
      - benchmark/schedbench/experiments/packing/archive.py
    outs:
      - reports/fgd-archive.json: *committed

  evaluate:
    desc: Check every case against its record, and write the reports.
    cmd: pytest -q suites/ --benchmark-only --benchmark-json timings/suites.json
    always_changed: true
    deps:
      - references
      - models
      - reports/fgd-archive.json
    outs:
      - reports/README.md: *committed
      - reports/table.tex: *committed
      - reports/plots: *committed
    metrics:
      - reports/metrics.json: *committed

plots:
  - reports/curves:
      x: step
      y: value
      template: .dvc/plots/curves.json
  - reports/plots/wait-by-width.csv:
      x: width
      y: mean wait (hours)
      title: Mean wait by width
      template: .dvc/plots/schedulers.json
  - reports/plots/slowdown-by-week.csv:
      x: week
      y: slowdown
      title: Slowdown by week
      template: .dvc/plots/schedulers.json
