"""Training the joint network."""

import fnmatch
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from warmsight.errors import UsageError
from warmsight.models.manifest import DetectorStage
from warmsight.models.model import load_model
from warmsight.networks.joint import JointGraph, JointNetwork
from warmsight.networks.joint_loss import JointTargets, joint_losses
from warmsight.training.inputs import DetectorTask
from warmsight.training.muon import Muon
from warmsight.training.tasks.joint_examples import Example, JointExamples
from warmsight.training.tasks.joint_recipe import JointRecipe, Phase
from warmsight.training.weights import load_weights


class JointTask(DetectorTask[JointRecipe]):
    recipe_type = JointRecipe

    def build_network(self, pretrained: bool) -> JointNetwork:
        recipe, companion = self.recipe, None
        if recipe.companion:
            companion = JointNetwork(recipe.companion.backbone, recipe.companion.width)
            if pretrained:
                load_weights(companion, load_model(recipe.companion.model))
        network = JointNetwork(
            recipe.backbone,
            recipe.width,
            channels=self.channels,
            saliency=recipe.saliency,
            feedback=recipe.feedback,
            pretrained=pretrained,
            normalise_features=recipe.normalise_features,
            companion=companion,
            companion_dropout=recipe.companion.dropout if recipe.companion else 0,
        )
        weights = dict(network.named_parameters())
        for pattern in recipe.frozen:
            if not (names := fnmatch.filter(weights, pattern)):
                raise UsageError(
                    f"frozen: no weight's name fits {pattern}; one is named {next(iter(weights))}"
                )
            for name in names:
                weights[name].requires_grad_(False)
        return network.to(memory_format=torch.channels_last)

    def graph(self, network: nn.Module) -> nn.Module:
        assert isinstance(network, JointNetwork)
        return JointGraph(network)

    @property
    def graph_outputs(self) -> list[str]:
        return ["boxes", "scores", "saliency"] if self.recipe.saliency else ["boxes", "scores"]

    def stage(self) -> DetectorStage:
        return DetectorStage(
            input=self.recipe.input,
            resize=self.recipe.resize,
            overview=self.recipe.overview,
            nms_iou=self.recipe.nms_iou,
        )

    @cached_property
    def _examples(self) -> JointExamples:
        return JointExamples(self.recipe, self.training_sets, self.read_input)

    def prepare(self) -> None:
        _ = self._examples

    def example(self, step: int, slot: int, rng: np.random.Generator) -> tuple[str, Example]:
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
        return joint_losses(network(batch[0]), batch[1])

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
