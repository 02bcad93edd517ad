"""Starting or resuming the training of a model that finds things.

An image's augmentation depends only on the seed, the epoch and the image's place in it. So a run
that is resumed, or shared among processes, ends with the same weights as one that was not.
"""

import logging
import math
import random
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import nn
from torch.optim import AdamW

from trocar import __version__
from trocar.dataset import SURE
from trocar.errors import TrocarError
from trocar.formats.run import Data, Epoch, Example, Finding, RunFolder, Setup
from trocar.models import schedule
from trocar.models.backbone import load_backbone
from trocar.models.checkpoint import Checkpoint, load_weights, write_tensors
from trocar.models.detect import data as preparing
from trocar.models.detect import metrics
from trocar.models.detect.augmentation import Augmenter
from trocar.models.detect.detector import Detector, rescaled
from trocar.models.detect.losses import mask_loss, object_loss
from trocar.models.detect.network import Maps, Network
from trocar.models.detect.recipe import Recipe
from trocar.models.devices import autocast, find_accelerator
from trocar.models.pretrained import weights_digest
from trocar.models.resuming import go_on_with
from trocar.models.runs import alone_in, require_free
from trocar.progress import track
from trocar.protocol import Protocol
from trocar.protocol.sections import Privacy

MAX_GRADIENT_NORM = 5.0
WEIGHT_DECAY = 0.02
DIVERGED = 3
"""An epoch's loss is at most this many times that of the first."""

log = logging.getLogger(__name__)


def train_detector(
    data: Data,
    protocol: Protocol,
    folder: Path,
    recipe: Recipe,
    *,
    split: str,
    seed: int,
    category_ids: Mapping[str, int] | None,
) -> bool:
    """True in the process that writes. Only a file's classes have `category_ids`."""
    run, accelerator, train = RunFolder(folder), find_accelerator(), data.split("train")
    require_free(run)
    classes, from_study = preparing.learnable(train, protocol, recipe), category_ids is None
    backbone, mean, deviation = load_backbone(recipe.features.backbone)
    numbers = {each.id: at for at, each in enumerate(protocol.classes, start=1)} | {
        **(category_ids or {})
    }
    finding = Finding(
        classes=classes,
        category_ids=[numbers[each.id] for each in classes],
        names=[each.id if from_study else each.name for each in classes],
        keypoint_names=[
            [k.id if from_study else k.description for k in c.keypoints] for c in classes
        ],
        several=preparing.several_to_a_frame(train),
        has_boxes=any(mark.box or mark.mask for example in train for mark in example.marks or ()),
        size=preparing.input_size(train, recipe.features.image_px),
        backbone=backbone.config.to_dict() | {"_name_or_path": ""},  # type: ignore[operator, union-attr]
        mean=mean.tolist(),
        deviation=deviation.tolist(),
    )
    setup = Setup(
        kind="detect",
        trocar=__version__,
        recipe=recipe.model_dump(),
        seed=seed,
        split=split,
        backbone_digest=weights_digest(backbone),
        finding=finding,
        privacy=protocol.privacy.of_any_video if from_study else Privacy(),
        from_study=from_study,
        notice=protocol.notice,
    )
    with (
        alone_in(run) if accelerator.is_main_process else nullcontext(),
        torch.random.fork_rng(devices=[accelerator.device] * torch.cuda.is_available()),
    ):
        go_on_with(run, setup, data, recipe, accelerator)
        torch.manual_seed(seed)
        network = Network(backbone, finding, recipe).to(accelerator.device)
        _Trainer(run, Detector(setup, finding, recipe, network), data, accelerator).finish()
    return bool(accelerator.is_main_process)


@dataclass(frozen=True)
class _Trainer:
    run: RunFolder
    detector: Detector
    data: Data
    accelerator: Accelerator

    def finish(self) -> None:
        """Do whatever is still to do.

        The data is written again, since its images may have moved.
        """
        run, is_main = self.run, self.accelerator.is_main_process
        has_weights, is_finished = run.weights().exists(), run.finished
        self.accelerator.wait_for_everyone()
        if is_main:
            run.write_start(self.detector.setup, self.data)
        if not has_weights:
            self._fit()
        if not is_finished:
            load_weights(self.detector.network, run.weights())
            _, threshold = self._validate()
            if is_main:
                write_tensors(run.calibration, {"threshold": torch.tensor(threshold)})
        self.accelerator.wait_for_everyone()

    def _fit(self) -> None:
        network, path = self.detector.network, self.run.checkpoint
        own = [p for name, p in network.named_parameters() if not name.startswith("backbone.")]
        trained = [each for each in network.backbone.parameters() if each.requires_grad]
        optimiser = AdamW(
            [{"params": own}, {"params": trained}], weight_decay=WEIGHT_DECAY, fused=True
        )
        checkpoint = Checkpoint.read(path) if path.exists() else Checkpoint()
        if checkpoint.history:
            log.info("Resuming after %d epochs.", len(checkpoint.history))
            checkpoint.restore(network, optimiser)
        epochs = schedule.epochs_for(self.detector.recipe.training, len(self.data.split("train")))
        for number in range(len(checkpoint.history) + 1, epochs + 1):
            began, seen = time.perf_counter(), self.data.measured_on("val")
            loss, (merit, _) = self._train_epoch(number, optimiser), self._validate()
            if not loss <= DIVERGED * min(
                (e.loss for e in checkpoint.history[:1]), default=math.inf
            ):
                raise _diverged(number)
            seconds = time.perf_counter() - began
            epoch = Epoch(
                stage="fine-tuning",
                number=number,
                loss=loss,
                validation=merit,
                seconds=seconds,
                measured_on=seen,
            )
            checkpoint.record(epoch, network, optimiser)
            if self.accelerator.is_main_process:
                checkpoint.write(path)
                log.info(
                    "Epoch %d/%d: loss %.3f, validation %.3f on %s",
                    number,
                    epochs,
                    loss,
                    merit,
                    seen,
                )
        if self.accelerator.is_main_process:
            self.run.write_history(checkpoint.history)
            write_tensors(self.run.weights(), checkpoint.best)
            path.unlink()
        self.accelerator.wait_for_everyone()

    def _train_epoch(self, number: int, optimiser: AdamW) -> float:
        recipe, network = self.detector.recipe, self.detector.network.train()
        rng, train = random.Random(f"{self.detector.setup.seed} {number}"), self.data.split("train")
        seeded = [(example, rng.getrandbits(60)) for example in rng.sample(train, len(train))]
        size, steps = recipe.training.batch, schedule.steps_for(recipe.training, len(train))
        batches, total = [seeded[at : at + size] for at in range(0, len(train), size)], 0.0
        first_step = (number - 1) * len(batches) + 1
        for step, batch in enumerate(track(batches, f"Epoch {number}"), start=first_step):
            rate = schedule.learning_rate(recipe.training, step, steps)
            for group, share in zip(
                optimiser.param_groups, (1, recipe.features.rate_share), strict=True
            ):
                group["lr"] = rate * share
            total += self._backward(batch)
            if not nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM).isfinite():
                raise _diverged(number)
            optimiser.step()
            optimiser.zero_grad()
        return math.fsum(gather_object([total])) / len(train)

    def _backward(self, batch: Sequence[tuple[Example, int]]) -> float:
        """Give every process the whole batch's gradient, from this one's share of it."""
        detector, accelerator = self.detector, self.accelerator
        share = batch[accelerator.process_index :: accelerator.num_processes]
        augment, seen = Augmenter(detector.finding, detector.recipe), []
        # Every process must take part, if only with a weight of 0.
        for example, seed in share or batch[:1]:
            torch.manual_seed(seed)
            seen.append(augment(example))
        with autocast(detector.recipe.precision, accelerator.device):
            maps = detector.network(
                torch.stack([each.image for each in seen]).to(accelerator.device)
            )
        losses = [
            mask_loss(Maps(*own), each)
            if detector.network.finds_masks
            else object_loss(Maps(*own), each, detector.finding.classes)
            for each, *own in zip(seen, *maps, strict=True)
        ]
        torch.autograd.backward((loss := bool(share) * torch.stack(losses).sum()) / len(batch))
        for parameter in detector.network.parameters() if accelerator.num_processes > 1 else ():
            if parameter.grad is not None:
                parameter.grad = accelerator.reduce(parameter.grad, "sum")
        return loss.item()

    def _validate(self) -> tuple[float, float]:
        """The merit, and the threshold that it is measured at."""
        detector, accelerator = self.detector, self.accelerator
        detector.network.eval()
        own = self.data.split("val")[accelerator.process_index :: accelerator.num_processes]
        results, finds_masks = gather_object(detector.results(own)), detector.network.finds_masks
        threshold = SURE if finds_masks else metrics.best_threshold(results)
        results = [(example, rescaled(found, threshold)) for example, found in results]
        return metrics.merit(metrics.score(results, detector.finding, finds_masks)[0]), threshold


def _diverged(epoch: int) -> TrocarError:
    return TrocarError(
        f"The loss grew without bound in epoch {epoch}, so training stopped. Lower "
        "training.learning_rate in the recipe, and train into a new folder."
    )
