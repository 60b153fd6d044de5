"""Training the joint network."""

from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from warmsight.models.manifest import DetectorStage
from warmsight.networks.joint import JointGraph, JointNetwork
from warmsight.networks.joint_loss import JointTargets, LossWeights, distillation_loss, joint_losses
from warmsight.training.inputs import DetectorTask
from warmsight.training.joint_recipe import JointRecipe, Phase
from warmsight.training.muon import Muon
from warmsight.training.shipped_networks import build_network
from warmsight.training.tasks.joint_examples import Example, JointExamples
from warmsight.training.teaching import Teaching


class JointTask(DetectorTask[JointRecipe]):
    recipe_type = JointRecipe

    def build_network(self, pretrained: bool) -> JointNetwork:
        return build_network(self.recipe, pretrained)

    def graph(self, network: nn.Module) -> nn.Module:
        assert isinstance(network, JointNetwork)
        return JointGraph(network, self.recipe.has_fixed_map)

    @property
    def graph_outputs(self) -> list[str]:
        return ["boxes", "scores", "saliency"] if self.recipe.saliency else ["boxes", "scores"]

    def stage(self) -> DetectorStage:
        return DetectorStage(
            input=self.recipe.input,
            resize=self.recipe.resize,
            overview=self.recipe.overview,
            nms_iou=self.recipe.nms_iou,
            best_heights=self.recipe.best_heights,
        )

    @cached_property
    def _examples(self) -> JointExamples:
        return JointExamples(self.recipe, self.training_sets, self.read_input)

    @cached_property
    def _teaching(self) -> Teaching | None:
        return Teaching(self.recipe.teacher) if self.recipe.teacher else None

    def prepare(self) -> None:
        _ = self._examples, self._teaching

    def example(self, step: int, slot: int, rng: np.random.Generator) -> tuple[str, Example]:
        if self._teaching and slot < self._teaching.slots(self.batch_size(step)):
            rng = self._teaching.generator(self.recipe.seed, step, slot)
        return self._examples.make(self._phase(step)[0], rng)

    def collate(self, examples: list[Example]) -> tuple[Tensor, JointTargets]:
        pixels, boxes, maps = zip(*examples, strict=True)
        frame_of_box = np.repeat(np.arange(len(boxes)), [len(each) for each in boxes])
        targets = JointTargets(
            torch.from_numpy(np.concatenate(boxes)),
            torch.from_numpy(frame_of_box),
            *torch.from_numpy(np.stack(maps, axis=1)[:, :, None]),
        )
        return torch.from_numpy(np.stack(pixels)).permute(0, 3, 1, 2), targets

    def losses(self, network: nn.Module, batch: tuple[Tensor, JointTargets]) -> dict[str, Tensor]:
        crops, targets = batch
        output, weights = network(crops), LossWeights(**self.recipe.losses.model_dump())
        losses = joint_losses(output, targets, weights)
        if teaching := self._teaching:
            distance = distillation_loss(output, teaching.output(crops), weights)
            losses["teacher"] = teaching.settings.weight * distance
        return losses

    def optimiser(self, network: nn.Module) -> torch.optim.Optimizer:
        recipe = self.recipe
        rate = recipe.learning_rate
        backbone_rate = recipe.backbone_rate and rate * recipe.backbone_rate
        return Muon(network, rate, recipe.weight_decay, recipe.optimiser == "muon", backbone_rate)

    def batch_size(self, step: int) -> int:
        return self._shared_evenly(self._phase(step)[0].batch_size or self.recipe.batch_size)

    def rate_factor(self, step: int) -> float:
        phase, progress = self._phase(step)
        warmup = min((step + 1) / (self.recipe.warmup_steps + 1), 1)
        return warmup * (phase.rate[0] + (phase.rate[1] - phase.rate[0]) * progress)

    def _phase(self, step: int) -> tuple[Phase, float]:
        """The phase that a step falls in, and how far into it, from 0 to 1."""
        start, now = 0.0, step / self.steps
        for phase in self.recipe.phases:
            if now < phase.until:
                break
            start = phase.until
        return phase, (now - start) / (phase.until - start)
