"""The backbone and the untrained model that a recipe asks for."""

import torch

from trocar.formats.run import Setup
from trocar.models.backbone import Backbone
from trocar.models.instruct.from_scratch import FromScratch
from trocar.models.instruct.predictor import Predictor
from trocar.models.instruct.pretrained.base_model import VisionLanguageModel
from trocar.models.instruct.pretrained.writer import PretrainedWriter
from trocar.models.instruct.recipe import Recipe
from trocar.models.instruct.retrieval import Retrieval


def build_backbone(recipe: Recipe, device: torch.device) -> Backbone:
    kind = VisionLanguageModel if recipe.is_pretrained else Backbone
    return kind(recipe.features, recipe.precision, device)


def build_predictor(setup: Setup, backbone: Backbone, retrieval: Retrieval | None) -> Predictor:
    recipe = Recipe.model_validate(setup.recipe)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(setup.seed)
        if isinstance(backbone, VisionLanguageModel):
            return PretrainedWriter(backbone, recipe, retrieval)
        return FromScratch(setup, recipe, backbone.device)
