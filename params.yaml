# Every choice of the study. docs/study.md describes each setting.
format_version: 2

# Names from `schedbench traces`, or paths to logs. Most kinds of log also need the machine's size:
#   - {name: our-cluster, path: logs/sacct.txt, procs: 4096}
traces:
  - synthetic  # built in, so there is always something to run on
  - lublin_256
  - lublin_256_new2
  - CEA-Curie-2011-2.1-cln
  - CTC-SP2-1996-3.1-cln
  - HPC2N-2002-2.2-cln
  - KTH-SP2-1996-2.1-cln
  - LANL-CM5-1994-4.1-cln
  - LLNL-Thunder-2007-1.1-cln
  - LPC-EGEE-2004-1.2-cln
  - Sandia-Ross-2001-1.1-cln
  - SDSC-BLUE-2000-4.2-cln
  - SDSC-DS-2004-2.1-cln
  - SDSC-SP2-1998-4.2-cln
  # From this decade.
  - ALCF-Theta-2022
  - ALCF-Theta-2023
  - TACC-Lonestar6-2022
  # These have no pinned checksum and no records yet.
  - ANL-Intrepid-2009-1
  - KIT-FH2-2016-1
  - LANL-O2K-1999-2
  - PIK-IPLEX-2009-1
  - SDSC-Par-1995-3.1-cln
  - SHARCNET-Whale-2005-2

# The leaderboard, under the rules of bench-v1. An entry is one line: the options of `simulate`, a
# name and a credit. docs/leaderboard.md says how to enter.
leaderboard:
  entries:
    - {name: learned, policy: learned, credit: schedbench}
    - {name: "learned, untrained", policy: learned, untrained: true, credit: schedbench}
    - {name: "learned, told true run times", policy: learned, estimates: exact, credit: schedbench}
    - {name: evolved, policy: models/blind/transfer/es-easy-seed0.safetensors, credit: schedbench}
    - {name: "evolved, untrained", policy: models/blind/transfer/es-easy-seed0.safetensors, untrained: true, credit: schedbench}
    - {name: Zones, policy: models/blind/zones/ppo-next-release-seed0.safetensors, backfill: next-release, selection: commit, credit: "after rlskedge"}
    - {name: look-ahead, algorithm: lookahead, credit: schedbench}
    - {name: FCFS, policy: fcfs, credit: "EASY: Lifka, 1995"}
    - {name: EASY++, backfill_order: sjf, estimates: history, credit: "Tsafrir, Etsion and Feitelson, 2007"}
    - {name: conservative, backfill: conservative, credit: "Mu'alem and Feitelson, 2001"}
    - {name: SC15, backfill_order: sjf, estimates: gaussier, credit: "Gaussier, Glesser, Reis and Trystram, 2015"}
    - {name: SJF, policy: sjf}
    - {name: smallest, policy: smallest}
    - {name: SAF, policy: saf, credit: "Carastan-Santos, de Camargo, Trystram and Zrigui, 2019"}
    - {name: "SAF, guard 2 days", policy: saf, starvation_limit: 172800, credit: "Carastan-Santos, de Camargo, Trystram and Zrigui, 2019"}
    - {name: WFP3, policy: wfp3, credit: "Tang, Lan, Desai and Buettner, 2009"}
    - {name: UNICEP, policy: unicep, credit: "Tang, Lan, Desai and Buettner, 2009"}
    - {name: F1, policy: f1, credit: "Carastan-Santos and de Camargo, 2017"}
    - {name: F2, policy: f2, credit: "Carastan-Santos and de Camargo, 2017"}
    - {name: F3, policy: f3, credit: "Carastan-Santos and de Camargo, 2017"}
    - {name: F4, policy: f4, credit: "Carastan-Santos and de Camargo, 2017"}
    - {name: multifactor, policy: multifactor, credit: "after Slurm"}
    - {name: "multifactor, guard 5 days", policy: multifactor, starvation_limit: 432000, credit: "after Slurm"}
    - {name: example policy, policy: "examples/my.py:score", credit: schedbench}
    - {name: example rule, backfill: "examples/relaxed.py:backfill", credit: "after Ward, Mahood and West, 2002"}
    - {name: example predictor, estimates: "examples/predictor.py:Predictor", backfill_order: sjf, credit: schedbench}
    - {name: example inspector, algorithm: "examples/inspector.py:Algorithm", credit: "after Zhang, Dai and Xie, 2022"}

# The leaderboard's second track, trials-v1: each waiting job may run once for 60 s on idle processors.
trials:
  entries:
    - {name: learned, policy: learned, trial: 60, credit: schedbench}
    - {name: evolved, policy: models/blind/transfer/es-easy-seed0.safetensors, trial: 60, credit: schedbench}
    - {name: look-ahead, algorithm: lookahead, trial: 60, credit: schedbench}
    - {name: FCFS, policy: fcfs, trial: 60, credit: "EASY: Lifka, 1995"}
    - {name: EASY++, backfill_order: sjf, estimates: history, trial: 60, credit: "Tsafrir, Etsion and Feitelson, 2007"}
    - {name: "SAF, guard 2 days", policy: saf, starvation_limit: 172800, trial: 60, credit: "Carastan-Santos, de Camargo, Trystram and Zrigui, 2019"}
    - {name: "multifactor, guard 5 days", policy: multifactor, starvation_limit: 432000, trial: 60, credit: "after Slurm"}

# Each scheduler runs on each whole trace. An entry is a policy, or the arguments of `simulate`
# (by default policy fcfs and backfill easy). Add your own as `- my.py:score`.
batch:
  protocol: blind  # no policy is told a true run time
  replicates: 4  # the ranking is a mean over shaken copies of each log
  schedulers:
    # Which order?
    - fcfs
    - sjf
    - smallest
    - saf
    - wfp3
    - unicep
    - f1
    - f2
    - f3
    - f4
    - random
    - multifactor
    - {policy: saf, starvation_limit: 172800}  # two days
    # Which backfill?
    - {backfill: none}
    - {backfill: conservative}
    - {backfill: shadow}
    - {backfill: next-release}
    - {backfill_order: sjf}
    - {backfill_order: random}
    - {reservations: 4}
    - {depth: 10}
    - {policy: sjf, backfill: none}
    - {policy: sjf, selection: commit}
    # What do better estimates buy? Exact ones are an oracle.
    - {estimates: history}
    - {estimates: exact}
    - {backfill_order: sjf, estimates: history}  # EASY++
    - {backfill_order: sjf, estimates: exact}
    - {policy: sjf, estimates: history}
    - {policy: sjf, estimates: exact}

# Outside results to match: four papers, and other simulators. The values are in suites/expected/.
reproduction: [rlscheduler, sc15, sc17, fgd, simulators]

# Learned schedulers. Each trace, backfill and seed is a training stage, and changing its objective,
# rules or settings retrains it. docs/learning.md describes the settings.
learning:
  quality_band: 0.5  # weights retrained on another CPU may have this much more slowdown

  # RLScheduler's cells, in-sample as in the paper, by PPO with its network and by evolution.
  paper_ppo:
    traces: [synthetic, lublin_256, lublin_256_new2, HPC2N-2002-2.2-cln, SDSC-SP2-1998-4.2-cln]
    backfills: [none, shadow]
    seeds: [0]
    objective: mean_bsld
    settings:
      steps: 1500000  # picks, over all episodes
      window_jobs: 256
      windows: 8  # drawn afresh for each round
      plays: 8  # episodes of each window, judged against each other
      learning_rate: 0.003
      gae_lambda: 0.99
      filtering: false
  paper_es:
    traces: [lublin_256, lublin_256_new2, HPC2N-2002-2.2-cln, SDSC-SP2-1998-4.2-cln]
    backfills: [none, shadow]
    seeds: [0]
    objective: mean_bsld
    settings:
      generations: 800
      population: 48
      window_jobs: 1024
      draws: 2  # each generation's window is the hardest of this many
      tail_weight: 0  # the paper's cells judge the mean alone
      learning_rate: 0.5
      validations: 8

  # Evolution on the first 60% of each log, tested on the last 30%.
  held_out:
    protocol: blind
    replicates: 4
    traces:
      - CTC-SP2-1996-3.1-cln
      - HPC2N-2002-2.2-cln
      - KTH-SP2-1996-2.1-cln
      - SDSC-BLUE-2000-4.2-cln
      - SDSC-SP2-1998-4.2-cln
    seeds: [0, 1, 2]
    objective: mean_bsld
    rules: {backfill: easy}
    settings: {generations: 400, population: 48, window_jobs: 2048, draws: 4, tail_weight: 0.3}
    heuristics:  # The rival is the combination that does best on the 10% in between.
      policies: [fcfs, sjf, smallest, saf, wfp3, unicep, f1, f2, f3, f4]
      backfill_orders: [priority, sjf]
      estimates: [requested, history]

  # One policy of each kind for many logs. The leaderboard tests them on logs that they never saw.
  transfer:
    protocol: blind
    train:
      - CTC-SP2-1996-3.1-cln
      - HPC2N-2002-2.2-cln
      - KTH-SP2-1996-2.1-cln
      - SDSC-BLUE-2000-4.2-cln
      - SDSC-SP2-1998-4.2-cln
    forecast:  # Its first seed is the policy `learned`.
      seeds: [0]
      objective: mean_bsld
      rules: {backfill: easy}
      settings: {generations: 3000, window_jobs: 6144, hidden: 3, learning_rate: 0.2, validations: 3}
    es:
      seeds: [0]
      objective: mean_bsld
      rules: {backfill: easy}
      settings: {generations: 600, population: 48, window_jobs: 2048, draws: 4, tail_weight: 0.3}
    zones:
      seeds: [0]
      objective: mean_bsld
      settings:
        steps: 2500000
        window_jobs: 512  # short episodes give more updates for the steps
        windows: 16
        plays: 4
        gae_lambda: 0.97
        epochs: 2
        target_kl: 0.03
        validation_windows: 2  # of each log
        validation_jobs: 8192

# Real Slurm sites, replayed node by node. Add a folder of your own from `schedbench export-site`.
sites:
  replays:
    - suites/sites/A
    - suites/sites/A-builtin
    - suites/sites/A-default
    - suites/sites/A-rep
    - suites/sites/A-whole
    - suites/sites/B
    - suites/sites/B-fs0
    - suites/sites/B-nolimit
    - suites/sites/B-rep
    - suites/sites/B-size
    - suites/sites/C
    - suites/sites/C-limit
    - suites/sites/C-nodes
    - suites/sites/C-rep
    - suites/sites/D
    - suites/sites/E
    - suites/sites/F
    - suites/sites/G
    - suites/sites/H
    - suites/sites/H-susp
    - suites/sites/M
    - suites/sites/M-rep
    - suites/sites/P
    - suites/sites/P-rep
    - suites/sites/Q
    - suites/sites/Q-rep
    - suites/sites/W
    - suites/sites/W-rep
  predictions:  # From the first site's jobs, the waits that the others really had.
    suites/sites/B: [suites/sites/B-fs0, suites/sites/B-size, suites/sites/B-nolimit]
    suites/sites/C: [suites/sites/C-limit, suites/sites/C-nodes]
    suites/sites/P-off: [suites/sites/P]
    suites/sites/P: [suites/sites/P-off]
    suites/sites/Q-off: [suites/sites/Q]
    suites/sites/Q: [suites/sites/Q-off]
    suites/sites/W: [suites/sites/W-nodes]
  cuts:  # Forecasts of the waiting jobs' starts, from moments in the middle of each run.
    - suites/sites/A
    - suites/sites/B
    - suites/sites/C
    - suites/sites/D
    - suites/sites/E
    - suites/sites/F
    - suites/sites/H
    - suites/sites/H-susp
    - suites/sites/P
    - suites/sites/Q
    - suites/sites/W
  live:  # Forecasts from exports of the moment, beside those of squeue --start.
    M:
      - suites/sites/M-live1
      - suites/sites/M-live2
      - suites/sites/M-live3
      - suites/sites/M-live4
      - suites/sites/M-live5

# The leaderboard's entries on sites, as Slurm could run them. Each site here has other jobs.
carry_over:
  sites:
    - suites/sites/A-default
    - suites/sites/B
    - suites/sites/C
    - suites/sites/D
    - suites/sites/E
    - suites/sites/F
    - suites/sites/G
    - suites/sites/H
    - suites/sites/M
    - suites/sites/P
    - suites/sites/Q
    - suites/sites/W
  entries:  # Slurm has no backfill order, so the leaderboard's predictors run here without theirs.
    - {name: "EASY++'s predictor", policy: multifactor, estimates: history}
    - {name: "SC15's predictor", policy: multifactor, estimates: gaussier}
  real_runs:
    - site: B
      policy: learned
      steered: [suites/sites/B-steer-1, suites/sites/B-steer-2]
      unsteered: [suites/sites/B-plain-1, suites/sites/B-plain-2]
    - site: C
      policy: learned
      steered: [suites/sites/C-steer-1, suites/sites/C-steer-2]
      unsteered: [suites/sites/C-plain-1, suites/sites/C-plain-2]

# Dispatch over clusters that each have several resources. See docs/dispatch.md.
dispatch:
  shapes: [3x2, 3x4, 6x2]  # clusters x resources
  loads: [0.5, 0.7, 0.9]
  # least-load is always run. FILE.py:FUNCTION adds a dispatcher of your own.
  dispatchers: [random, random-queued, round-robin, round-robin-queued, first-fit, greedy, dqn]
  workloads: 30
  steps: 800
  weights: [1.3, 1.0, 1.0]  # of the reward: use, gaps within clusters, gaps between them
  exact_fit: true  # a job may fill a cluster exactly
  dqn: {seed: 0, steps: 200000, double: true, dueling: true}  # one model for each shape

# Packing pods that share GPUs. See docs/packing.md.
packing:
  lists:  # The first after synthetic gets curves.
    - synthetic
    - openb_pod_list_default
    - openb_pod_list_cpu050
    - openb_pod_list_cpu100
    - openb_pod_list_cpu200
    - openb_pod_list_cpu250
    - openb_pod_list_gpushare40
    - openb_pod_list_gpushare60
    - openb_pod_list_gpushare80
    - openb_pod_list_gpushare100
    - openb_pod_list_gpuspec10
    - openb_pod_list_gpuspec20
    - openb_pod_list_gpuspec25
    - openb_pod_list_gpuspec33
    - openb_pod_list_multigpu20
    - openb_pod_list_multigpu30
    - openb_pod_list_multigpu40
    - openb_pod_list_multigpu50
  # fgd is always run. FILE.py:FUNCTION adds a policy of your own.
  policies: [evolved, bestfit, packing, clustering, dotprod, random]
  evolved:  # It trains on the default list, twice as often, on the extreme of each family, and on other nodes.
    lists:
      - openb_pod_list_default
      - openb_pod_list_cpu250
      - openb_pod_list_gpushare100
      - openb_pod_list_default
      - openb_pod_list_gpuspec33
      - openb_pod_list_multigpu50
      - synthetic
    seed: 0
    settings: {generations: 90, population: 16, windows: 7, step_size: 0.15, validations: 3}

# Placing a parameter-server job. See docs/placement.md.
placement:
  methods: [first-fit, random-fit, best-fit, ga-classic, ga, exact]
  seeds: 5
  instances:
    # Their optima, and the original program's costs, are in suites/expected/placement.csv.
    - suites/instances/t005.json
    - suites/instances/t010.json
    - suites/instances/t020.json
    - suites/instances/t050.json
    - suites/instances/t100.json
    - suites/instances/t200.json
    - suites/instances/tight040.json
    - suites/instances/tight120.json
    - suites/instances/gpu8-064.json
    - name: few-servers
      generate: {ps: 2, workers: 46, nodes: 64, racks: 16, domains: 4}
    - name: many-domains
      generate: {ps: 12, workers: 24, nodes: 60, racks: 24, domains: 10}
    - name: flat-costs
      generate: {ps: 20, workers: 20, nodes: 48, racks: 12, domains: 3, max_gpus: 8}
      costs: {node: 0, rack: 2, domain: 3, cross_domain: 4}
    # These are beyond `exact`.
    - name: mixed
      generate: {ps: 15, workers: 45, nodes: 100, racks: 25, domains: 3, mixed: true, seed: 1}
    - name: mixed-load
      generate: {ps: 6, workers: 18, nodes: 48, racks: 12, domains: 3, mixed: true, seed: 1}
      load_weight: 20
    - name: mixed-tight-load
      generate: {ps: 8, workers: 24, nodes: 20, racks: 6, domains: 2, mixed: true, seed: 2}
      load_weight: 100
  # Changes to the settings of ga, or of the method named.
  variants_on: [tight040, mixed]
  variants:
    - {population: 4}
    - {crossover_rate: 0}
    - {mutation_rate: 0}
    - {start: random}
    - {local_search: false}
    - {elitism: false}
    - {crossover_rate: 0, mutation_rate: 0}
    - {method: ga-classic, crossover_rate: 0}
    - {method: ga-classic, start: seeded}
    - {method: ga-classic, local_search: true}
    - {method: ga-classic, elitism: true}
