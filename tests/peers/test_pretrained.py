"""The ResNets in data/ with timm's published weights, held against timm itself, and the fine-tuning guide."""

import json
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import skimage
import timm
import torch
from cases import EXAMPLES, SkipError, barecuda, run
from huggingface_hub import hf_hub_download
from PIL import Image

PHOTOS = [Path(skimage.data_dir) / name for name in ("chelsea.png", "coffee.png", "motorcycle_left.png")]


def download(name):
    try:
        return hf_hub_download(f"timm/{name}.a1_in1k", "model.safetensors")
    except OSError as why:
        raise SkipError(f"the weights could not be downloaded: {why}") from why


def matches_timm(name, scratch):
    model = ["predict", EXAMPLES / f"{name}.yaml", "--weights", download(name), "--set", "train.precision=fp32"]
    peer = timm.create_model(f"{name}.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(peer))
    batch = torch.stack([transform(Image.open(photo).convert("RGB")) for photo in PHOTOS])
    with torch.no_grad():
        wanted = peer(batch).numpy()

    mean, deviation = (np.array(peer.pretrained_cfg[key]) for key in ("mean", "std"))
    np.save(scratch / "x.npy", np.rint(255 * (batch.permute(0, 2, 3, 1).numpy() * deviation + mean)).astype(np.uint8))
    said = barecuda(*model, scratch / "x.npy", "--output", scratch / "logits.npy").stderr
    assert "warning" not in said, said
    error = np.abs(np.load(scratch / "logits.npy") - wanted).max() / np.abs(wanted).max()
    print(f"largest error of a logit, over the largest logit: {error:.1e}")
    assert error <= 1e-4

    barecuda(*model, *PHOTOS, "--output", scratch / "photos.npy")
    ours, theirs = np.load(scratch / "photos.npy").argmax(1).tolist(), wanted.argmax(1).tolist()
    print(f"top classes from the files: {ours}, timm's: {theirs}")
    assert ours == theirs


def fine_tuning_works_as_the_guide_says(scratch):
    shutil.copytree(EXAMPLES, scratch / "data")
    shutil.copy(download("resnet18"), scratch / "resnet18.safetensors")
    subprocess.run([sys.executable, "data/make_samples.py", "--photos", "photos"], cwd=scratch, check=True)
    result = json.loads(barecuda("train", "data/fine-tune.yaml", "--json", cwd=scratch).stdout)
    print(result)
    assert result["val_accuracy"] >= 0.75
    named = barecuda("predict", "runs/fine-tune", "photos/Trouser", cwd=scratch).stdout.replace("photos/Trouser", "")
    assert named.count("Trouser") >= 45, named


if __name__ == "__main__":
    cases = {name: partial(matches_timm, name) for name in ("resnet18", "resnet50")}
    run(cases | {"fine-tuning": fine_tuning_works_as_the_guide_says})
