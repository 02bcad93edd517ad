"""The model for single frames: a slow encoder that runs once, and a quick decoder."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image
from safetensors import SafetensorError
from torch import Tensor

from trocar.dataset import Box, Point, Size
from trocar.errors import MissingDependencyError, Remedy
from trocar.masks import Bitmap
from trocar.models.devices import autocast, uses_bf16
from trocar.models.pretrained import no_loading_bar, to_pixels, weights_digest

MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
"""ImageNet's, which every SAM 2 was trained with."""
SURE_LOGIT = 10
"""What a pixel of an earlier mask counts for, when that mask is a prompt."""


@dataclass(frozen=True)
class Embedding:
    """The encoder's three feature maps, of a frame of `size`."""

    maps: Sequence[Tensor]
    size: Size


@dataclass(frozen=True)
class Prompt:
    """In the frame's pixels: points `inside` and `outside` the object, a box, an earlier mask."""

    inside: Sequence[Point] = ()
    outside: Sequence[Point] = ()
    box: Box | None = None
    mask: Bitmap | None = None


@dataclass(frozen=True)
class Candidate:
    """`logits` are coarse, and positive inside. `score` is the IoU that the model expects."""

    logits: NDArray[np.float32]
    score: float
    size: Size

    @property
    def bitmap(self) -> Bitmap:
        return np.asarray(cv2.resize(self.logits, self.size, interpolation=cv2.INTER_LINEAR) > 0)


class Sam:
    """`key` names all that an embedding depends on, besides its image."""

    def __init__(self, name: str) -> None:
        network = load_network(transformers.Sam2Model, name)
        self.device, self.dtype = placement()
        self.key = f"{weights_digest(network)}-{self.dtype}"
        self._network = network.to(self.device)
        self._network.vision_encoder.to(self.dtype)
        self.side_px: int = network.config.prompt_encoder_config.image_size
        with torch.inference_mode():
            self._positions = network.get_image_wide_positional_embeddings()

    @torch.inference_mode()
    def embed(self, image: Image.Image) -> Embedding:
        pixels = to_pixels([image], self.side_px, MEAN, DEVIATION).to(self.device, self.dtype)
        with autocast("auto", self.device):
            maps = self._network.get_image_embeddings(pixels.contiguous())
        return Embedding([each.to(self.dtype).contiguous() for each in maps], image.size)

    @torch.inference_mode()
    def decode(self, embedding: Embedding, prompt: Prompt, *, several: bool) -> list[Candidate]:
        """One mask or, for a prompt that could mean a part or the whole, `several`.

        The prompt is encoded in full precision: in bf16 a coordinate would be off by up to 2 px.
        """
        sparse, dense = self._network.prompt_encoder(**self._inputs(prompt, embedding.size))
        *fine, coarse = (each.to(self.device, self.dtype) for each in embedding.maps)
        with autocast("auto", self.device):
            logits, scores, *_ = self._network.mask_decoder(
                image_embeddings=coarse,
                image_positional_embeddings=self._positions,
                sparse_prompt_embeddings=sparse,
                dense_prompt_embeddings=dense,
                multimask_output=several,
                high_resolution_features=fine,
            )
        found = zip(logits[0, 0].float().cpu().numpy(), scores[0, 0].tolist(), strict=True)
        return [Candidate(*each, embedding.size) for each in found]

    def _inputs(self, prompt: Prompt, size: Size) -> dict[str, Tensor | None]:
        """The model takes a pixel's centre for its place, and a frame here takes its corner."""
        scale, inputs = self.side_px / torch.tensor(size), {}
        if points := [*prompt.inside, *prompt.outside]:
            labels = [1] * len(prompt.inside) + [0] * len(prompt.outside)
            inputs["input_points"] = (torch.tensor(points).float() * scale - 0.5)[None, None]
            inputs["input_labels"] = torch.tensor(labels)[None, None]
        if prompt.box:
            inputs["input_boxes"] = (torch.tensor(prompt.box).float() * scale.repeat(2) - 0.5)[
                None, None
            ]
        if prompt.mask is not None:
            coarse = self._network.prompt_encoder.mask_input_size
            share = cv2.resize(prompt.mask.astype(np.float32), coarse, interpolation=cv2.INTER_AREA)
            inputs["input_masks"] = torch.from_numpy(SURE_LOGIT * (2 * share - 1))[None, None]
        absent = dict.fromkeys(["input_points", "input_labels", "input_boxes", "input_masks"])
        return absent | {name: tensor.to(self.device) for name, tensor in inputs.items()}


def placement() -> tuple[torch.device, torch.dtype]:
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    return device, torch.bfloat16 if uses_bf16("auto", device) else torch.float32


def load_network(kind: Any, name: str) -> Any:
    """One checkpoint serves for frames and for video, so only missing weights are an error.

    The library's warning about unused weights is silenced.
    """
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity(logging.ERROR)
    try:
        with no_loading_bar():
            network, loaded = kind.from_pretrained(
                name,
                use_safetensors=True,
                dtype=torch.float32,
                output_loading_info=True,
            )
        if loaded["missing_keys"]:
            raise ValueError("it is no SAM 2 checkpoint")
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise MissingDependencyError(
            f"The model '{name}' could not be loaded ({str(error).splitlines()[0]}).",
            Remedy("Check the name and the connection, or name a folder that holds the model"),
        ) from None
    finally:
        transformers.logging.set_verbosity(verbosity)
    return network.eval()
