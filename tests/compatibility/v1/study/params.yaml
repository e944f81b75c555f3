format_version: 1
traces:
  - {name: log, path: ../log.swf.gz, procs: 256}
  - synthetic
batch:
  schedulers:
    - policies.py:score
    - {policy: multifactor, weights: {age: 2000, favor_small: true}, reservations: all, depth: 20}
    - {policy: saf, starvation_limit: 7200, selection: commit, backfill: shadow, seed: 2}
    - {backfill_order: sjf, estimates: history, warm_start: true}
learning:
  quality_band: 0.4
  paper_ppo:
    traces: [synthetic]
    backfills: [none]
    settings: &ppo {steps: 500, window_jobs: 32, windows: 2, plays: 2, validation_windows: 1, hidden: [4]}
  held_out:
    traces: [log]
    rules: {backfill: easy}
    settings: &es {generations: 4, population: 8, window_jobs: 100}
    heuristics: {policies: [fcfs, sjf], backfill_orders: [priority], estimates: [requested]}
  transfer:
    train: [log]
    test: [synthetic]
    es: {settings: *es}
    zones: {settings: *ppo}
dispatch:
  shapes: [2x2]
  loads: [0.6]
  dispatchers: [greedy, dqn]
  workloads: 5
  steps: 40
  dqn: {seed: 3, steps: 48}
placement:
  methods: [first-fit, ga, exact]
  seeds: 2
  instances:
    - {name: small, generate: {ps: 2, workers: 4, nodes: 8, racks: 4, domains: 2}}
  variants: [{population: 4}]
