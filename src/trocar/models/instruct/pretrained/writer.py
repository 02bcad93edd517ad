"""Prompting the model, teaching it sentences, and having it write."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from trocar.formats.chat import request
from trocar.formats.run import Example, Stage
from trocar.models.devices import autocast
from trocar.models.instruct.batch import Batch, Known
from trocar.models.instruct.objectives import Loss, Objective, References
from trocar.models.instruct.predictor import Answer, Predictor
from trocar.models.instruct.pretrained.adapter import Adapter
from trocar.models.instruct.pretrained.base_model import VisionLanguageModel
from trocar.models.instruct.recipe import Recipe
from trocar.models.instruct.retrieval import Retrieval
from trocar.models.instruct.text import Normaliser
from trocar.models.instruct.token_dropout import FORGETTING

TOKENS_A_WORD = 6
"""The most, over a whole sentence. A script that the model hardly knows takes a token a byte."""


class PretrainedWriter(Predictor):
    network: Adapter

    def __init__(
        self, base: VisionLanguageModel, recipe: Recipe, retrieval: Retrieval | None
    ) -> None:
        self.base, self.recipe, self.device = base, recipe, base.device
        self._retrieval = retrieval
        self.network = Adapter(base, recipe.adapter).to(base.device)
        self._normalise = Normaliser(recipe.text)

    def encode(self, sentence: str) -> list[int]:
        return [*self.base.ids(f" {sentence}"), self.base.end]

    def objective(self, stage: Stage, train: Sequence[Example]) -> Objective:
        return _TeacherForcing(self)

    @torch.no_grad()
    def answer(self, batch: Batch, *, exact: bool = True) -> list[Answer]:
        model, tokenizer, end = self.base.model, self.base.tokenizer, self.base.end
        with autocast("fp32" if exact else self.recipe.precision, self.device):
            prompts = self.prompts(batch.to(self.device))
            seen = [torch.ones(len(each), dtype=torch.long, device=self.device) for each in prompts]
            written = model.generate(
                inputs_embeds=pad_sequence(prompts, batch_first=True, padding_side="left"),
                attention_mask=pad_sequence(seen, batch_first=True, padding_side="left"),
                do_sample=False,
                num_beams=self.recipe.beams,
                min_new_tokens=1,
                max_new_tokens=TOKENS_A_WORD * self.recipe.text.max_words,
                eos_token_id=end,
                pad_token_id=end,
                suppress_tokens=[at for at in tokenizer.added_tokens_decoder if at != end],
                return_dict_in_generate=True,
                output_scores=True,
            )
        rows = written.sequences
        log_ps = model.compute_transition_scores(
            rows, written.scores, written.get("beam_indices"), normalize_logits=True
        )
        is_over = (rows == end).cumsum(1) > (rows == end).long()
        totals = log_ps.masked_fill(is_over[:, : log_ps.shape[1]], 0).sum(1).tolist()
        texts = tokenizer.batch_decode(rows, skip_special_tokens=True)
        return [
            Answer(self._normalise(text), log_probability=total)
            for text, total in zip(texts, totals, strict=True)
        ]

    def prompts(self, batch: Batch, taught: Sequence[Example] = ()) -> list[Tensor]:
        """In training, `taught` are the batch's examples. Their labels and the retrieved sentences
        are then left out at times, so that the model can do without."""
        settings, prompts = self.recipe.prompt, []
        optional = [*settings.given, "similar"]
        for at, features in enumerate(batch.features):
            known = batch.known[at] if batch.known else Known()
            told = [name for name in optional if not taught or torch.rand(1) >= FORGETTING]
            similar, own = [], taught[at] if taught else None
            if self._retrieval and "similar" in told:
                similar = self._retrieval.best(features, settings.nearest, own)
            text = request(
                settings.operation,
                known.phase if "phase" in told else None,
                known.instruments if "instruments" in told or settings.detector else None,
                similar,
            )
            prompts.append(self.base.prompt(self.network(features), text))
        return prompts


class _TeacherForcing(Objective):
    """An image's sentences follow one copy of its prompt, and a mask keeps them from each other."""

    def __init__(self, writer: PretrainedWriter) -> None:
        super().__init__()
        self.writer, self.network = writer, writer.network

    def terms(self, references: References) -> int:
        return sum(len(sentence) for image in references for sentence in image)

    def forward(
        self, batch: Batch, references: References, examples: Sequence[Example] = ()
    ) -> Loss:
        base, device = self.writer.base, self.writer.device
        with autocast(self.writer.recipe.precision, device):
            rows = map(self._packed, self.writer.prompts(batch, examples), references)
            inputs, owners, places, targets, weights = (
                pad_sequence([*part], batch_first=True).to(device)
                for part in zip(*rows, strict=True)
            )
            sees = ((owners[:, :, None] == owners[:, None]) | (owners[:, None] == 0)).tril()
            hidden = base.model.model.text_model(
                inputs_embeds=inputs,
                attention_mask=sees[:, None],
                position_ids=places,
                use_cache=False,
            ).last_hidden_state
            logits = base.model.lm_head(hidden[taught := weights > 0]).float()
        total = cross_entropy(logits, targets[taught], reduction="none") @ weights[taught].float()
        return Loss(total, total.new_zeros(()), total.item())

    def _packed(self, prompt: Tensor, sentences: Sequence[list[int]]) -> list[Tensor]:
        """Each token's input, sentence (0 is the prompt), position, target and weight."""
        inputs, shared = [prompt[:-1]], len(prompt) - 1
        tokens = [(0, place, 0, 0) for place in range(shared)]
        for owner, (ids, count) in enumerate(Counter(map(tuple, sentences)).items(), start=1):
            inputs += [prompt[-1:], self.writer.base.embed([*ids[:-1]])]
            tokens += [(owner, place, target, count) for place, target in enumerate(ids, shared)]
        return [torch.cat(inputs), *torch.tensor(tokens).T]
