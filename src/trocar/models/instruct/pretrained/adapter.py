"""All that learns of a pretrained model, and all that its run stores."""

from torch import Tensor, nn

from trocar.models.instruct.pretrained.base_model import VisionLanguageModel
from trocar.models.instruct.recipe import Adapter as Settings

CONNECTOR_SHARE = 0.1
"""A full map moves far faster than LoRA's small ones, at the same learning rate."""


class Adapter(nn.Module):
    """It puts LoRA (Hu et al. 2022) into the model's language layers, and owns those weights.

    They go by their layers' names, so stored ones that no longer fit are an error.
    """

    def __init__(self, base: VisionLanguageModel, settings: Settings) -> None:
        import peft  # It takes a second, which no other recipe should wait for.

        super().__init__()
        language = base.model.model.text_model
        lora = peft.LoraConfig(r=settings.rank, lora_alpha=settings.rank, target_modules=".*_proj")
        peft.inject_adapter_in_model(lora, language)
        self.lora = nn.ParameterDict(
            {
                name.replace(".", "/"): p
                for name, p in language.named_parameters()
                if p.requires_grad
            }
        )
        width = language.config.hidden_size
        self.connector = nn.Linear(width, width).requires_grad_(settings.connector)
        for weights in self.connector.parameters():
            nn.init.zeros_(weights)

    def forward(self, image_tokens: Tensor) -> Tensor:
        change: Tensor = self.connector(image_tokens)
        return image_tokens + CONNECTOR_SHARE * change
