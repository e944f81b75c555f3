"""Trained networks on disk: safetensors, with a description in the metadata."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from schedbench.errors import SchedbenchError, too_new
from schedbench.nets.network import Layer
from schedbench.storage import write_file

FORMAT_VERSION = 3
_FORECASTER = "forecaster."
# One key, because safetensors writes several in an order that changes from run to run.
_METADATA_KEY = "schedbench"
_DESCRIPTION = ("features", "protocol", "seed", "scales", "training")


@dataclass(frozen=True, eq=False)
class Model:
    layers: tuple[Layer, ...]
    features: str  # which inputs the network reads, such as "picker-v0"
    protocol: str
    seed: int
    scales: dict[str, float] = field(default_factory=dict)  # frozen from the training jobs
    training: dict[str, Any] = field(default_factory=dict)  # docs/formats.md lists its keys
    forecaster: tuple[Layer, ...] = ()  # a second network, whose outputs are among the features

    @property
    def inputs(self) -> int:
        return self.layers[0].weight.shape[1]

    @property
    def outputs(self) -> int:
        return len(self.layers[-1].bias)

    @property
    def digest(self) -> str:
        """A hash of everything that decides the network's answers."""
        digest = hashlib.sha256(json.dumps([self.features, self.scales], sort_keys=True).encode())
        for tensor in _tensors(self).values():
            digest.update(tensor.tobytes())
        return digest.hexdigest()[:16]


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    description = {key: getattr(model, key) for key in _DESCRIPTION}
    description |= {"format_version": FORMAT_VERSION, "digest": model.digest}
    metadata = {_METADATA_KEY: json.dumps(description, sort_keys=True)}
    write_file(Path(path), safetensors.numpy.save(_tensors(model), metadata))


def load_model(path: str | os.PathLike[str]) -> Model:
    if not Path(path).is_file():
        raise SchedbenchError(f"There is no model file at {path}. Check the path, or train one.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            description = json.loads((file.metadata() or {})[_METADATA_KEY])
            version = int(description["format_version"])
            if version < FORMAT_VERSION:
                description["training"] = _from_version_2(description)
            if version <= FORMAT_VERSION:
                return _verified(_read(file, description), description["digest"])
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
        cause = f"it has no {error} entry" if isinstance(error, KeyError) else error
        raise SchedbenchError(
            f"{path} is damaged or is not a schedbench model ({cause}). Restore it or train again."
        ) from None
    raise too_new(path, version, FORMAT_VERSION)


def _from_version_2(description: dict[str, Any]) -> dict[str, Any]:
    """Migrate the record of training. Version 1 differs from 2 only in having no forecaster.

    Neither holds job ids, but only how many jobs were seen, and from which position in the log.
    """
    training = dict(description["training"])
    firsts = training.pop("first_jobs", {})
    if jobs := dict(training.get("jobs", {})):
        spans = {log: [firsts.get(log, 0), firsts.get(log, 0) + n - 1] for log, n in jobs.items()}
        training["seen"] = [{"log": log, "positions": [span]} for log, span in spans.items()]
    if "study" in training:
        training["study"] = {"protocol": description["protocol"]} | training["study"]
    return training


def _tensors(model: Model) -> dict[str, np.ndarray]:
    return {
        f"{prefix}{index}.{part}": np.ascontiguousarray(tensor, dtype="<f4")
        for prefix, layers in (("", model.layers), (_FORECASTER, model.forecaster))
        for index, layer in enumerate(layers)
        for part, tensor in layer._asdict().items()
    }


def _read(file: Any, description: dict[str, Any]) -> Model:
    def layers(prefix: str, tensors: int) -> tuple[Layer, ...]:
        return tuple(
            Layer(*(file.get_tensor(f"{prefix}{index}.{part}") for part in Layer._fields))
            for index in range(tensors // 2)
        )

    names = file.keys()
    second = sum(name.startswith(_FORECASTER) for name in names)
    return Model(
        layers("", max(2, len(names) - second)),
        **{key: description[key] for key in _DESCRIPTION},
        forecaster=layers(_FORECASTER, second),
    )


def _verified(model: Model, digest: str) -> Model:
    if model.digest != digest:
        raise ValueError("its weights do not match their hash")
    check_layers(model.layers)
    if model.forecaster:
        check_layers(model.forecaster)
    return model


def check_layers(layers: tuple[Layer, ...]) -> None:
    if not layers:
        raise ValueError("it has no layers")
    if any(weight.ndim != 2 or bias.shape != weight.shape[:1] for weight, bias in layers) or any(
        len(before.bias) != after.weight.shape[1] for before, after in pairwise(layers)
    ):
        raise ValueError("its layers do not fit together")
    if not all(np.isfinite(tensor).all() for layer in layers for tensor in layer):
        raise ValueError("some weights are not finite")
