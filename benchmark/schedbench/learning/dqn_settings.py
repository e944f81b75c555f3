"""What a DQN is trained for, and how. It needs no torch, so that a study can validate it."""

from dataclasses import dataclass

from schedbench.dispatch.learned import feature_count
from schedbench.dispatch.state import DEFAULT_WEIGHTS, RewardWeights
from schedbench.errors import SchedbenchError, check_count

MAX_FEATURES = 256


@dataclass(frozen=True, kw_only=True)
class DqnSettings:
    # The task
    clusters: int = 3
    resources: int = 2
    loads: tuple[float, ...] = (0.5, 0.7, 0.9)  # the environments take these in turn
    episode_steps: int = 800
    weights: RewardWeights = DEFAULT_WEIGHTS
    exact_fit: bool = True
    # The learner
    steps: int = 200_000  # decisions, over all environments
    double: bool = True
    dueling: bool = True
    hidden: tuple[int, ...] = (32, 32)
    discount: float = 0.7  # for each step of the clock, not each decision
    hold_cost: float = 1.0  # charged in training only, in units of one job's effect on the reward
    learning_rate: float = 2e-3  # falls in a line to 0
    environments: int = 24  # one update follows each round of them
    batch: int = 256
    replay: int = 100_000
    target_every: int = 100  # updates
    exploration: float = 0.03  # the share of random actions in the end
    checkpoints: int = 20
    validation_workloads: int = 3  # for each load

    def __post_init__(self) -> None:
        counts = "steps environments batch replay target_every checkpoints validation_workloads"
        for name in counts.split():
            check_count(f"the DQN's {name}", getattr(self, name), 1, 10**9)
        if not (self.loads and self.hidden and min(self.hidden) > 0):
            raise SchedbenchError("Give the DQN at least one load and one hidden layer with units.")
        if not (
            0 <= self.discount < 1 and 0 <= self.exploration <= 1 and 0 < self.learning_rate < 1
        ):
            raise SchedbenchError(
                "Give the DQN a discount, an exploration and a learning rate between 0 and 1."
            )
        if feature_count(self.clusters, self.resources) > MAX_FEATURES:
            raise SchedbenchError(
                f"A DQN for {self.clusters} clusters of {self.resources} resources is past the "
                f"limit of {MAX_FEATURES} inputs. Use fewer, or the dispatcher greedy."
            )
