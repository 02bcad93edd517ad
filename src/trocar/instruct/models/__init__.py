"""SIG-Former and the three recurrent models that the paper compares it with."""

from trocar.instruct.models.captioner import Captioner
from trocar.instruct.models.recurrent import BiRnn, Lstm, SoftAttention
from trocar.instruct.models.sigformer import SigFormer
from trocar.instruct.recipe import Model


def build_model(settings: Model, feature_width: int, words: int) -> Captioner:
    kinds = {
        "transformer": SigFormer,
        "lstm": Lstm,
        "soft-attention": SoftAttention,
        "bi-rnn": BiRnn,
    }
    model: Captioner = kinds[settings.architecture](settings, feature_width, words)
    return model
