"""Kills, full disks, losses that are not finite, and several processes."""

import errno
import os
import random
import socket
import subprocess
import sys
import time

import pytest
import torch
from safetensors.torch import load

from warmsight import WarmsightError
from warmsight.models.model import load_model
from warmsight.training.in_memory_model import in_memory_model
from warmsight.training.tasks import inherit, load_recipe
from warmsight.training.tasks.joint import JointTask
from warmsight.training.train import train
from warmsight.training.training_sets import load_training_sets
from warmsight.training.validation import validate
from warmsight.training.weights import load_weights


def weights(run):
    return (run / "model/detector.safetensors").read_bytes()


def steps_done(run):
    checkpoint = run / "checkpoint.safetensors"
    return int(load(checkpoint.read_bytes())["step"]) if checkpoint.exists() else 0


def start(scenes, tiny, out, threads, **environment):
    arguments = ["train", scenes, "--recipe", tiny, "--from", "default", "--out", out, "--resume"]
    environment = {**os.environ, "OMP_NUM_THREADS": str(threads), "CUDA_VISIBLE_DEVICES": "", **environment}
    return subprocess.Popen([sys.executable, "-m", "warmsight", *arguments], env=environment)


@pytest.mark.skipif(torch.cuda.is_available(), reason="only CPU training repeats bit for bit")
def test_three_kills_change_nothing(scenes, tiny, run, tmp_path):
    out, rng = tmp_path / "run", random.Random(0)
    for _ in range(3):
        goal = steps_done(out) + rng.randint(2, 5)
        process = start(scenes, tiny, out, torch.get_num_threads())
        while steps_done(out) < goal:
            assert process.poll() is None
            time.sleep(0.05)
        time.sleep(rng.uniform(0, 0.05))
        process.kill()
        assert process.wait() != 0
    train([scenes], tiny, out, start_from="default", resume=True)
    assert weights(out) == weights(run)
    assert not list(out.glob(".draft*"))


def test_a_full_disk_leaves_the_last_checkpoint_whole(scenes, tiny, tmp_path, monkeypatch):
    def fill_up(_):
        if steps_done(tmp_path) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(OSError, match="No space"):
        train([scenes], tiny, tmp_path)
    assert steps_done(tmp_path) == 2


def test_a_loss_that_is_not_finite_names_its_frames(scenes, tiny, tmp_path, monkeypatch):
    example = JointTask.example

    def poisoned(self, step, slot, rng):
        name, made = example(self, step, slot, rng)
        return ("poison", made._replace(pixels=made.pixels * float("nan"))) if step == 3 else (name, made)

    monkeypatch.setattr(JointTask, "example", poisoned)
    with pytest.raises(WarmsightError, match="step 4, on frames poison; the last good checkpoint"):
        train([scenes], tiny, tmp_path)
    assert steps_done(tmp_path) == 3
    assert all(
        value.isfinite().all() for value in load((tmp_path / "checkpoint.safetensors").read_bytes()).values()
    )


@pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")
def test_two_processes_train_like_one_and_validate_each_frame_once(scenes, tiny, run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    group = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": "lo"}
    processes = [start(scenes, tiny, tmp_path, 1, RANK=rank, LOCAL_RANK=rank, **group) for rank in "01"]
    assert [process.wait(300) for process in processes] == [0, 0]
    assert len(list((tmp_path / "tensorboard").iterdir())) == 1
    assert weights(tmp_path) != weights(run)

    model = load_model(tmp_path)
    recipe = inherit(load_recipe(tiny), model)
    assert model.manifest.validation["ap50"] == pytest.approx(
        load_model(run).manifest.validation["ap50"], abs=0.1
    )
    task = JointTask(recipe, load_training_sets([scenes], recipe))
    network = task.build_network(pretrained=False)
    load_weights(network, model)
    assert validate(in_memory_model(task, network), task.training_sets, 0.1) == pytest.approx(
        model.manifest.validation, abs=1e-3
    )
