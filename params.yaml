# Every choice of the study. docs/study.md describes each setting.
format_version: 1

# Names from `schedbench traces`, or paths to SWF files. A Slurm log also needs the machine's size:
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
  # These have no pinned checksum and no records yet.
  - ANL-Intrepid-2009-1
  - KIT-FH2-2016-1
  - LANL-O2K-1999-2
  - PIK-IPLEX-2009-1
  - SDSC-Par-1995-3.1-cln
  - SHARCNET-Whale-2005-2

# Each scheduler runs on each whole trace. An entry is a policy, or the arguments of `simulate`
# (by default policy fcfs and backfill easy). Add your own as `- my.py:score`.
batch:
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

# Outside results to match: two papers, and other simulators. The values are in suites/expected/.
reproduction: [rlscheduler, sc15, simulators]

# Dispatch over clusters that each have several resources. See docs/dispatch.md.
dispatch:
  shapes: [3x2, 3x4, 6x2]  # clusters x resources
  loads: [0.5, 0.7, 0.9]
  # least-load is always run. FILE.py:FUNCTION adds a dispatcher of your own.
  dispatchers: [random, random-queued, round-robin, round-robin-queued, first-fit, greedy, dqn]
  workloads: 30
  steps: 800
  weights: [1.3, 1.0, 1.0]  # of the reward: use, gaps within clusters, gaps between them
  dqn: {seed: 0, steps: 200000, double: true, dueling: true}  # one model for each shape
