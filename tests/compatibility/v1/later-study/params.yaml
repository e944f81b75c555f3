format_version: 1
traces:
  - {name: log, path: ../log.swf.gz, procs: 256}
batch:
  protocol: blind
  replicates: 2
  also_standard: yes
  schedulers:
    - {policy: "policies.py:score", starvation_limit: 2:00:00}
    - {backfill_order: sjf, estimates: history}
    - models/zones/ppo-next-release-seed0.safetensors
learning:
  held_out:
    protocol: blind
    replicates: 2
    traces: [log]
    settings: {generations: 4, population: 8, window_jobs: 100}
    heuristics: {policies: [fcfs], backfill_orders: [priority], estimates: [requested]}
  transfer:
    train: [log]
    test: [synthetic]
    forecast: {settings: {generations: 2, population: 8, window_jobs: 100, fitting_steps: 20, forecaster: [4]}}
    zones: {settings: {steps: 500, window_jobs: 32, windows: 2, plays: 2, validation_windows: 1, hidden: [4]}}
dispatch:
  shapes: [2x2]
  loads: [0.9]
  dispatchers: [first-fit, dqn]
  workloads: 5
  steps: 40
  dqn: {steps: 48}
