"""A SmolVLM with random weights that is small enough for tests, and a recipe for it."""

import json

import tokenizers
import torch
import transformers

from tests.support.runs import SENTENCES
from trocar.formats.chat import request

SPECIAL = ["<s>", "<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>"]


def write_vision_language_model(folder, seed=0):
    words = tokenizers.ByteLevelBPETokenizer()
    texts = [f" {each.lower()}" for each in SENTENCES.values()] + [request("a", "b", [], ["c"])]
    words.train_from_iterator(texts, 400, 1, show_progress=False, special_tokens=SPECIAL)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=words._tokenizer, bos_token="<s>"
    )
    tokenizer.save_pretrained(folder)
    size = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    size |= {"num_hidden_layers": 1, "initializer_range": 0.2}
    config = transformers.Idefics3Config(
        vision_config=size | {"image_size": 32, "patch_size": 8},
        text_config=size | {"model_type": "llama", "vocab_size": len(tokenizer), "pad_token_id": 0},
        image_token_id=1,
        pad_token_id=0,
        scale_factor=2,
    )
    torch.manual_seed(seed)
    transformers.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    pixels = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(pixels))
    return str(folder)


def pretrained_recipe(folder, epochs=10, **prompt):
    return {
        "base": "pretrained",
        "precision": "fp32",
        "text": {"max_words": 4},
        "features": {"backbone": write_vision_language_model(folder)},
        "prompt": prompt,
        "cross_entropy": {"epochs": epochs, "learning_rate": 0.02},
    }
