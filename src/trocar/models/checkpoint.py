"""Weights on disk, and the one file from which training resumes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import safetensors.torch
from pydantic import TypeAdapter
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.optim import Optimizer

from trocar.errors import InputError, Remedy
from trocar.formats.files import write_atomically
from trocar.formats.run import Epoch

Tensors = dict[str, Tensor]
_HISTORY = TypeAdapter(list[Epoch])


def copy_weights(model: nn.Module) -> Tensors:
    return {name: tensor.to("cpu", copy=True) for name, tensor in model.state_dict().items()}


def write_tensors(path: Path, tensors: Tensors, metadata: dict[str, str] | None = None) -> None:
    write_atomically(path, safetensors.torch.save(tensors, metadata))


def read_tensors(path: Path) -> Tensors:
    try:
        return safetensors.torch.load(path.read_bytes())
    except SafetensorError as error:
        raise damaged(path, str(error)) from None


def load_weights(model: nn.Module, path: Path) -> None:
    try:
        model.load_state_dict(read_tensors(path))
    except RuntimeError:
        raise damaged(path, "its weights do not fit this run's model") from None


def damaged(path: Path, how: str) -> InputError:
    remedy = Remedy("Copy it again from where the run came from, or train into a new folder")
    return InputError(f"{path} is damaged ({how}).", remedy)


@dataclass
class Checkpoint:
    """Training as it stands after an epoch. It is one file, so its parts can't disagree."""

    history: list[Epoch] = field(default_factory=list)
    weights: Tensors = field(default_factory=dict)
    best: Tensors = field(default_factory=dict)
    moments: Tensors = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        parts: dict[str, Tensors] = {"weights": {}, "best": {}, "moments": {}}
        for key, tensor in read_tensors(path).items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor
        with safe_open(path, "pt") as file:
            return cls(_HISTORY.validate_json(file.metadata()["history"]), **parts)

    def write(self, path: Path) -> None:
        parts = {"weights": self.weights, "best": self.best, "moments": self.moments}
        tensors = {f"{part}/{name}": t for part in parts for name, t in parts[part].items()}
        write_tensors(path, tensors, {"history": _HISTORY.dump_json(self.history).decode()})

    def record(self, epoch: Epoch, model: nn.Module, optimiser: Optimizer) -> None:
        """Take in an epoch. Of equally good ones, the latest is kept: it has trained longest."""
        self.history.append(epoch)
        self.weights = copy_weights(model)
        if epoch.validation >= max(earlier.validation for earlier in self.history):
            self.best = copy_weights(model)
        self.moments = {
            f"{number}/{name}": tensor.cpu()
            for number, state in optimiser.state_dict()["state"].items()
            for name, tensor in state.items()
        }

    def restore(self, model: nn.Module, optimiser: Optimizer) -> None:
        """Put back the weights and Adam's moments. The learning rate stays the stage's own."""
        state: dict[int, Tensors] = {}
        for key, tensor in self.moments.items():
            number, _, name = key.partition("/")
            state.setdefault(int(number), {})[name] = tensor.clone()
        model.load_state_dict(self.weights)
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
