"""What the torch learners share: networks, their export to plain arrays, the device and seeding."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import torch
from torch import nn

from schedbench.errors import SchedbenchError
from schedbench.nets.network import Layer

DEVICES = ("auto", "cpu", "cuda")
_turn = threading.RLock()  # torch has one random generator for the whole process


def mlp(sizes: Sequence[int]) -> nn.Sequential:
    """Linear layers from `sizes[0]` inputs to `sizes[-1]` outputs, with a ReLU between each two."""
    modules: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        modules += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*modules[:-1])


def export_layers(network: nn.Sequential) -> tuple[Layer, ...]:
    """A copy of an `mlp`'s weights, which the engines evaluate without torch."""
    return tuple(
        Layer(module.weight.numpy(force=True).copy(), module.bias.numpy(force=True).copy())
        for module in network
        if isinstance(module, nn.Linear)
    )


def choose_device(name: str = "auto") -> torch.device:
    """The named device; `auto` is CUDA where there is one."""
    if name not in DEVICES:
        raise SchedbenchError(f"Unknown device {name!r}. Choose one of: {', '.join(DEVICES)}.")
    has_cuda = torch.cuda.is_available()
    if name == "cuda" and not has_cuda:
        raise SchedbenchError("torch finds no CUDA device here. Use the device 'cpu' or 'auto'.")
    return torch.device("cuda" if has_cuda and name != "cpu" else "cpu")


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Make torch repeatable inside the block, and give the caller's settings back after it.

    It runs on one thread: the order of a sum depends on the number of threads, and networks this
    small gain nothing from more.
    """
    with _turn, torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        threads = torch.get_num_threads()
        torch.manual_seed(seed)
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
