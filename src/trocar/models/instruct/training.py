"""The training loop: cross-entropy, then self-critical, keeping the best epoch by validation.

An epoch's random numbers depend only on the seed and the epoch's number. So a run that is killed
and resumed ends with the same weights as one that was not.
"""

import logging
import math
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import nn
from torch.optim import Adam

from trocar.errors import TrocarError
from trocar.formats.run import Data, Epoch, Example, RunFolder, Stage
from trocar.models import schedule
from trocar.models.checkpoint import Checkpoint, write_tensors
from trocar.models.feature_cache import FeatureCache
from trocar.models.instruct.batch import BatchLoader
from trocar.models.instruct.metrics import merit
from trocar.models.instruct.objectives import Objective, References
from trocar.models.instruct.predictor import BATCH, Predictor
from trocar.models.instruct.token_dropout import FORGETTING, drop_cells
from trocar.progress import track

MAX_GRADIENT_NORM = 1.0
DIVERGED = 3
"""An epoch's loss is at most this many times that of the untrained model."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Plan:
    stage: Stage
    objective: Objective
    examples: list[Example]
    epochs: int
    batch: int
    learning_rate: Callable[[int], float]
    untrained_loss: float = math.inf


@dataclass(frozen=True)
class Trainer:
    run: RunFolder
    predictor: Predictor
    data: Data
    cache: FeatureCache
    accelerator: Accelerator
    seed: int

    def fit(self) -> None:
        path = self.run.checkpoint
        checkpoint = Checkpoint.read(path) if path.exists() else Checkpoint()
        if checkpoint.history:
            log.info("Resuming after %d epochs.", len(checkpoint.history))
        with torch.random.fork_rng(devices=[self.predictor.device] * torch.cuda.is_available()):
            for plan in self._plans():
                self._train_stage(plan, checkpoint)
        if self.accelerator.is_main_process:
            self.run.write_history(checkpoint.history)
            write_tensors(self.run.weights(), checkpoint.best)
            path.unlink()
        self.accelerator.wait_for_everyone()

    def _plans(self) -> list[_Plan]:
        recipe, train = self.predictor.recipe, self.data.split("train")
        first, second = recipe.cross_entropy, recipe.self_critical
        epochs = schedule.epochs_for(first, len(train))
        steps = schedule.steps_for(first, len(train))
        if steps < first.warmup_steps:
            log.warning(
                "%d training images make %d steps, too few to finish the warm-up of %d. Lower "
                "cross_entropy.warmup_steps in the recipe.",
                *(len(train), steps, first.warmup_steps),
            )
        objective = self.predictor.objective("cross-entropy", train)
        plans = [
            _Plan(
                "cross-entropy",
                objective,
                train,
                epochs,
                first.batch,
                lambda step: schedule.learning_rate(first, step, steps),
                self._sample_loss(objective, train),
            )
        ]
        if second.epochs and self._has_sentences:
            described = self.data.fullest("train")
            plans.append(
                _Plan(
                    "self-critical",
                    self.predictor.objective("self-critical", described),
                    described,
                    second.epochs,
                    second.batch,
                    lambda _: second.learning_rate,
                )
            )
        return plans

    @torch.no_grad()
    def _sample_loss(self, objective: Objective, train: list[Example]) -> float:
        torch.manual_seed(self.seed)
        sample = random.Random(self.seed).sample(train, min(len(train), BATCH))
        inputs = self._training_loader.load(sample).to(self.predictor.device)
        references = self._references(sample)
        terms = objective.terms(references)
        return (terms and float(objective(inputs, references, sample).shown) / terms) or math.inf

    def _train_stage(self, plan: _Plan, checkpoint: Checkpoint) -> None:
        model, is_main = self.predictor.network, self.accelerator.is_main_process
        optimiser = Adam(model.parameters(), fused=True)
        done = sum(epoch.stage == plan.stage for epoch in checkpoint.history)
        if done:
            checkpoint.restore(model, optimiser)
        elif checkpoint.best:
            model.load_state_dict(checkpoint.best)
            if is_main:
                write_tensors(self.run.weights("cross-entropy"), checkpoint.best)
        shared = self.accelerator.prepare_model(plan.objective)
        for number in range(done + 1, plan.epochs + 1):
            began = time.perf_counter()
            loss = self._train_epoch(plan, number, shared, optimiser)
            if not loss <= DIVERGED * plan.untrained_loss:
                raise _diverged(
                    f"climbed from {plan.untrained_loss:,.1f} to {loss:,.1f}", plan, number
                )
            score, seconds = self._validate(), time.perf_counter() - began
            epoch = Epoch(
                stage=plan.stage,
                number=number,
                loss=loss,
                validation=score,
                seconds=seconds,
                measured_on=self.data.measured_on("val"),
            )
            checkpoint.record(epoch, model, optimiser)
            if is_main:
                checkpoint.write(self.run.checkpoint)
                message = "%s epoch %d/%d: loss %.3f, validation %s %.3f on %s"
                measure = "CIDEr-D" if self._has_sentences else "score"
                log.info(
                    message,
                    plan.stage,
                    number,
                    plan.epochs,
                    loss,
                    measure,
                    score,
                    epoch.measured_on,
                )
        self.accelerator.free_memory()

    def _train_epoch(self, plan: _Plan, number: int, shared: nn.Module, optimiser: Adam) -> float:
        rng, train = random.Random(f"{self.seed} {plan.stage} {number}"), list(plan.examples)
        rng.shuffle(train)
        torch.manual_seed(rng.getrandbits(60) + self.accelerator.process_index)
        batches = [train[at : at + plan.batch] for at in range(0, len(train), plan.batch)]
        first_step, shown = (number - 1) * len(batches) + 1, 0.0
        for step, batch in enumerate(track(batches, f"Epoch {number}"), start=first_step):
            optimiser.param_groups[0]["lr"] = plan.learning_rate(step)
            shown += self._backward(plan.objective, shared, batch)
            if not nn.utils.clip_grad_norm_(shared.parameters(), MAX_GRADIENT_NORM).isfinite():
                raise _diverged("became NaN", plan, number)
            optimiser.step()
            optimiser.zero_grad()
        return math.fsum(gather_object([shown])) / plan.objective.terms(self._references(train))

    def _backward(self, objective: Objective, shared: nn.Module, batch: list[Example]) -> float:
        """Add this process's share of the batch's gradient. Shares average to the whole."""
        processes = self.accelerator.num_processes
        share = batch[self.accelerator.process_index :: processes]
        examples = share or batch[:1]  # Every process must take part, if only with a weight of 0.
        inputs = self._training_loader.load(examples, FORGETTING)
        inputs = drop_cells(inputs, examples, self.predictor.recipe.drop_cells)
        loss = shared(inputs.to(self.predictor.device), self._references(examples), examples)
        terms = max(objective.terms(self._references(batch)), 1)
        (bool(share) * processes * (loss.words / terms + loss.labels / len(batch))).backward()
        return float(loss.shown) if share else 0.0

    def _validate(self) -> float:
        val, processes = self.data.fullest("val"), self.accelerator.num_processes
        places = range(self.accelerator.process_index, len(val), processes)
        loader = BatchLoader(self.data.examples, self.cache, self.predictor.recipe.past)
        own = self.predictor.answer_all([val[at] for at in places], loader, exact=False)
        answers = dict(gather_object(list(zip(places, own, strict=True))))
        return merit(val, [answers[at] for at in range(len(val))])

    @cached_property
    def _training_loader(self) -> BatchLoader:
        """No held-out image is seen in training, not even as an earlier frame."""
        return BatchLoader(self.data.split("train"), self.cache, self.predictor.recipe.past)

    def _references(self, examples: Sequence[Example]) -> References:
        return [[*map(self.predictor.encode, example.sentences)] for example in examples]

    @cached_property
    def _has_sentences(self) -> bool:
        return any(example.sentences for example in self.data.split("train"))


def _diverged(how: str, plan: _Plan, epoch: int) -> TrocarError:
    return TrocarError(
        f"The loss {how} in {plan.stage} epoch {epoch}, so training stopped. Lower "
        f"{plan.stage.replace('-', '_')}.learning_rate in the recipe, and train into a new folder."
    )
