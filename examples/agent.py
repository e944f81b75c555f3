"""An sb3-contrib agent that chooses which job to backfill.

python agent.py 50000
schedbench compare synthetic --split test --row 'my agent: algorithm=agent.py:agent'
"""

import sys
from pathlib import Path

import gymnasium
from sb3_contrib import MaskablePPO

import schedbench
import schedbench.learning

MODEL = Path(__file__).with_name("agent.zip")


def make_env():
    jobs = schedbench.load_trace("synthetic").part("train")
    return gymnasium.make("schedbench/Backfill-v0", traces=jobs, jobs=256, rows=8)


def agent():
    return schedbench.Agent(MaskablePPO.load(MODEL, device="cpu"), make_env())


if __name__ == "__main__":
    model = MaskablePPO("MlpPolicy", make_env(), n_steps=256, seed=0, device="cpu")
    model.learn(int(sys.argv[1])).save(MODEL)
