"""Train the dispatcher `dqn` for some of the cluster shapes in params.yaml, or for all."""

from schedbench.dispatch.run import model_path
from schedbench.errors import SchedbenchError
from schedbench.learning.dqn import train_dqn
from schedbench.scorers.model_file import save_model
from schedbench.study.params.dispatch import parse_shape
from schedbench.study.study import Study


def run(study: Study, *shapes: str) -> None:
    if (params := study.params.dispatch) is None:
        raise SchedbenchError("params.yaml has no `dispatch` section. Add one.")
    if unknown := sorted(set(shapes) - set(params.shapes)):
        raise SchedbenchError(f"Add {', '.join(unknown)} to dispatch.shapes in params.yaml first.")
    for shape in shapes or params.shapes:
        model = train_dqn(params.dqn_settings(shape), seed=params.dqn.seed)
        save_model(model, study.root / model_path(*parse_shape(shape)))
