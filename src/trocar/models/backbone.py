"""The frozen, pretrained network that turns an image into a grid of features."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional
from transformers.utils.hub import cached_file

from trocar.errors import InputError, MissingDependencyError, Remedy
from trocar.models.devices import uses_bf16
from trocar.models.pretrained import no_loading_bar, to_pixels, weights_digest
from trocar.models.settings import Features, Precision


class MissingBackboneError(MissingDependencyError):
    """The way out depends on who chose the backbone: a recipe, an argument or a finished run."""


class Backbone:
    """`digest` identifies the weights, and `key` all that the features depend on."""

    def __init__(self, settings: Features, precision: Precision, device: torch.device) -> None:
        self.settings, self.device = settings, device
        self.dtype = torch.bfloat16 if uses_bf16(precision, device) else torch.float32
        network, self._mean, self._deviation = self._load()
        self.digest = weights_digest(network)
        self.key = "-".join(
            map(str, (self.digest, settings.image_px, settings.pooling, settings.grid, self.dtype))
        )
        self._network = self._image_part(network).eval().to(device, self.dtype)
        # A CPU gains little from a batch, and its rounding would depend on the batch's size.
        self.batch = 1 if device.type == "cpu" else 32

    @cached_property
    def blank(self) -> Tensor:
        """The features of a black image, which have the shape of any other's."""
        return self([Image.new("RGB", (8, 8))])[0]

    @torch.no_grad()
    def __call__(self, images: Sequence[Image.Image]) -> Tensor:
        """(images, cells, width) in half precision."""
        side_px = self.settings.image_px
        pixels = to_pixels(images, side_px, self._mean, self._deviation)
        try:
            output = self._network(pixel_values=pixels.to(self.device, self.dtype))
        except ValueError as error:
            raise InputError(
                f"The backbone '{self.settings.backbone}' refused {side_px} px images: {error} "
                "Set features.image_px in the recipe."
            ) from None
        return self._pool(output).clamp(-65_000, 65_000).half().cpu().contiguous()

    def _load(self) -> tuple[torch.nn.Module, Tensor, Tensor]:
        return load_backbone(self.settings.backbone)

    def _image_part(self, network: torch.nn.Module) -> torch.nn.Module:
        return network

    def _pool(self, output: Any) -> Tensor:
        if self.settings.pooling == "head":
            pooled: Tensor = output.pooler_output.float().flatten(1)
            return pooled[:, None]
        grid = output.last_hidden_state.float()
        if grid.ndim == 3:  # A vision transformer's patches, after its class token.
            side = math.isqrt(grid.shape[1])
            grid = grid[:, -(side**2) :].transpose(1, 2).unflatten(2, (side, side))
        if self.settings.pooling == "max":
            pooled = functional.adaptive_max_pool2d(grid, self.settings.grid)
        else:
            pooled = functional.adaptive_avg_pool2d(grid, self.settings.grid)
        return pooled.flatten(2).transpose(1, 2)


def load_backbone(name: str) -> tuple[torch.nn.Module, Tensor, Tensor]:
    """The network, with the mean and the deviation of the pixels that it was trained on."""
    with loading(name):
        network = transformers.AutoModel.from_pretrained(
            name, use_safetensors=True, dtype=torch.float32
        )
        if network.main_input_name != "pixel_values":
            raise InputError(f"'{name}' is not an image model, so it can't be the backbone.")
        if timm := getattr(network.config, "pretrained_cfg", None):
            return network, torch.tensor(timm["mean"]), torch.tensor(timm["std"])
        return network, *pixel_statistics(name)


def backbone_files(name: str) -> list[Path]:
    """All that loading it reads, with its licence, in its folder or in the cache of downloads."""
    with loading(name):
        folder = Path(cached_file(name, "config.json") or name).parent
    patterns = "*.json", "*.safetensors", "merges.txt", "*.model", "LICENSE*"
    return sorted(file for pattern in patterns for file in folder.glob(pattern))


def pixel_statistics(name: str) -> tuple[Tensor, Tensor]:
    pixels, _ = transformers.ImageProcessingMixin.get_image_processor_dict(name)
    return torch.tensor(pixels["image_mean"]), torch.tensor(pixels["image_std"])


@contextmanager
def loading(name: str) -> Iterator[None]:
    try:
        with no_loading_bar():
            yield
    except ImportError:
        raise MissingDependencyError(
            f"The backbone '{name}' needs timm. In a clone of Trocar, run: pip install \".[timm]\""
        ) from None
    except InputError:
        raise
    except (OSError, ValueError, SafetensorError) as error:
        raise MissingBackboneError(
            f"The backbone '{name}' could not be loaded ({str(error).splitlines()[0]}).",
            Remedy(
                "Check the name and the connection, or set features.backbone in the recipe to "
                "another model or a folder"
            ),
        ) from None
