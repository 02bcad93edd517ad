"""The frozen model. Its image tokens are a run's features, and are cached like any others."""

from functools import cached_property
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from trocar.errors import InputError
from trocar.models.backbone import Backbone, loading, pixel_statistics

FAMILY = "idefics3", "smolvlm"
"""The models that lay out a conversation as below."""
_BEFORE_IMAGE = "User:<fake_token_around_image><global-img>"
_AFTER_IMAGE = "<fake_token_around_image>"
_END_OF_TURN = "<end_of_utterance>"
_REPLY = "\nAssistant:"


class VisionLanguageModel(Backbone):
    """The digest is of the whole model. It sees no image at more than its own size."""

    model: Any
    tokenizer: Any

    @cached_property
    def end(self) -> int:
        return int(self.tokenizer.convert_tokens_to_ids(_END_OF_TURN))

    def ids(self, text: str) -> list[int]:
        """A user's text that spells a special token stays text."""
        return self._ids(text, split_special_tokens=True)

    def prompt(self, image_tokens: Tensor, request: str) -> Tensor:
        """(tokens, width): a conversation up to where the reply begins."""
        before = self._ids(self.tokenizer.bos_token + _BEFORE_IMAGE)
        after = [*self._ids(_AFTER_IMAGE), *self.ids(request), self.end, *self._ids(_REPLY)]
        return torch.cat([self.embed(before), image_tokens.float(), self.embed(after)])

    def embed(self, ids: list[int]) -> Tensor:
        places = torch.tensor(ids, dtype=torch.long, device=self.device)
        embedded: Tensor = self.model.get_input_embeddings()(places)
        return embedded

    def _ids(self, text: str, **options: bool) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, **options))

    def _load(self) -> tuple[nn.Module, Tensor, Tensor]:
        with loading(name := self.settings.backbone):
            config = transformers.AutoConfig.from_pretrained(name)
            if config.model_type not in FAMILY:
                raise InputError(
                    f"'{name}' is no SmolVLM or Idefics3, so the recipe 'pretrained' can't use it."
                )
            side_px = min(self.settings.image_px, config.vision_config.image_size)
            if side_px // config.vision_config.patch_size % config.scale_factor:
                step_px = config.vision_config.patch_size * config.scale_factor
                raise InputError(
                    f"For '{name}', features.image_px must be a multiple of {step_px}."
                )
            self.settings = self.settings.model_copy(update={"image_px": side_px})
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self.model = transformers.AutoModelForImageTextToText.from_pretrained(
                name, use_safetensors=True, dtype=torch.float32
            )
            return self.model.requires_grad_(False).eval(), *pixel_statistics(name)

    def _image_part(self, network: nn.Module) -> nn.Module:
        whole = self.model.to(self.device).model
        return _ImageTokens(whole.vision_model, whole.connector)

    def _pool(self, output: Any) -> Tensor:
        tokens: Tensor = output.float()
        return tokens


class _ImageTokens(nn.Module):
    def __init__(self, encoder: nn.Module, connector: nn.Module) -> None:
        super().__init__()
        self.encoder, self.connector = encoder, connector

    def forward(self, pixel_values: Tensor) -> Any:
        return self.connector(self.encoder(pixel_values=pixel_values).last_hidden_state)
