#!/usr/bin/env python3
"""Times a config's training step in barecuda and in PyTorch, turn by turn on the same cores.

Needs PyTorch and PyYAML. PyTorch runs eagerly, in float32, with channels-last tensors and its fused optimizer where
it has one. Both sides time whole steps on one random batch.
"""

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import torch
import yaml
from torch import nn

Options = dict[str, Any]
Pair = tuple[int, int]
WARM_UP_STEPS = 20

ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": partial(nn.ReLU, inplace=True),
    "relu6": nn.ReLU6,
    "leakyrelu": partial(nn.LeakyReLU, 0.2),
    "elu": nn.ELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "hardswish": nn.Hardswish,
    "hardsigmoid": nn.Hardsigmoid,
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "softmax": partial(nn.Softmax, dim=1),
}


class Apply(nn.Module):  # type: ignore[misc, unused-ignore]
    """A function as a layer."""

    def __init__(self, function: Callable[[torch.Tensor], torch.Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.function(x)


def plain(name: str) -> str:
    """One spelling for `max_pooling2d`, `MaxPooling2D` and `MaxPool2D`."""
    return re.sub("_|(?<=pool)ing", "", name.lower()).replace("avg", "average")


def name_and_options(entry: str | Options) -> tuple[str, Options]:
    if isinstance(entry, str):
        return plain(entry), {}
    ((name, options),) = entry.items()
    return plain(name), options or {}


def number(value: str | float) -> float:
    return float(Fraction(value))


def pair(value: int | list[int]) -> Pair:
    return (value, value) if isinstance(value, int) else (value[0], value[1])


def channels_last(x: torch.Tensor) -> torch.Tensor:
    """Images are NCHW to PyTorch and NHWC in memory, so this moves no data."""
    return x.permute(0, 2, 3, 1) if x.dim() == 4 else x


def channels_first(x: torch.Tensor) -> torch.Tensor:
    return x.permute(0, 3, 1, 2) if x.dim() == 4 else x


def padding_of(options: Options, x: torch.Tensor, extent: Pair, stride: Pair) -> tuple[list[nn.Module], Pair]:
    """The padding that a layer can do itself, after a layer for the extra row or column that `same` may add."""
    padding = options.get("padding", "valid")
    if padding != "same":
        return [], pair(0 if padding == "valid" else padding)
    rows, columns = (
        max((math.ceil(size / step) - 1) * step + reach - size, 0)
        for size, reach, step in zip(x.shape[2:], extent, stride, strict=True)
    )
    extra: list[nn.Module] = [nn.ZeroPad2d((0, columns % 2, 0, rows % 2))] if rows % 2 or columns % 2 else []
    return extra, (rows // 2, columns // 2)


def convolution(options: Options, x: torch.Tensor) -> list[nn.Module]:
    size, stride = pair(options["kernel_size"]), pair(options.get("strides", 1))
    dilation = pair(options.get("dilation_rate", 1))
    extent = ((size[0] - 1) * dilation[0] + 1, (size[1] - 1) * dilation[1] + 1)
    extra, padding = padding_of(options, x, extent, stride)
    groups, bias = options.get("groups", 1), options.get("use_bias", True)
    return [*extra, nn.Conv2d(x.shape[1], options["filters"], size, stride, padding, dilation, groups, bias)]


def pooling(layer: Callable[[Pair, Pair, Pair], nn.Module], options: Options, x: torch.Tensor) -> list[nn.Module]:
    size = pair(options.get("pool_size", 2))
    stride = pair(options.get("strides") or list(size))
    extra, padding = padding_of(options, x, size, stride)
    return [*extra, layer(size, stride, padding)]


def dense(options: Options, x: torch.Tensor) -> list[nn.Module]:
    linear = nn.Linear(channels_last(x).shape[-1], options["units"], options.get("use_bias", True))
    return [Apply(channels_last), linear, Apply(channels_first)] if x.dim() == 4 else [linear]


def rescaling(options: Options) -> list[nn.Module]:
    scale, offset = number(options["scale"]), number(options.get("offset", 0))
    return [Apply(lambda x: x * scale + offset if offset else x * scale)]


def twin_of(kind: str, options: Options, x: torch.Tensor) -> list[nn.Module]:
    """The modules for one layer, less its `activation` option. `x` is its input."""
    makers: dict[str, Callable[[], list[nn.Module]]] = {
        "conv2d": lambda: convolution(options, x),
        "dense": lambda: dense(options, x),
        "maxpool2d": lambda: pooling(nn.MaxPool2d, options, x),
        "averagepool2d": lambda: pooling(partial(nn.AvgPool2d, count_include_pad=False), options, x),
        "globalaveragepool2d": lambda: [Apply(lambda x: x.mean((2, 3)))],
        "globalmaxpool2d": lambda: [Apply(lambda x: x.amax((2, 3)))],
        "flatten": lambda: [Apply(lambda x: channels_last(x).flatten(1))],
        "reshape": lambda: [
            Apply(lambda x: channels_first(channels_last(x).reshape(len(x), *options["target_shape"])))
        ],
        "rescaling": lambda: rescaling(options),
        "dropout": lambda: [nn.Dropout(number(options["rate"]))],
        "activation": list,
    }
    if "inputs" in options or not options.get("trainable", True) or kind not in makers | ACTIVATIONS:
        sys.exit(f"error: this script has no PyTorch twin for the layer {kind}: {options}")
    return makers[kind]() if kind in makers else [ACTIVATIONS[kind]()]


def build_model(entries: list[str | Options], x: torch.Tensor) -> nn.Sequential:
    modules: list[nn.Module] = []
    for kind, options in map(name_and_options, entries):
        added = twin_of(kind, options, x)
        activation = plain(options.get("activation") or "linear")
        if activation != "linear":
            added.append(ACTIVATIONS[activation]())
        with torch.no_grad():
            x = nn.Sequential(*added)(x)
        modules += added
    model = nn.Sequential(*modules)
    model.to(memory_format=torch.channels_last)
    return model


def build_optimizer(entry: str | Options, model: nn.Module) -> torch.optim.Optimizer:
    name, options = name_and_options(entry)
    momentum = number(options.get("momentum", 0))
    makers: dict[str, Callable[..., torch.optim.Optimizer]] = {
        "sgd": partial(torch.optim.SGD, momentum=momentum, fused=True),
        "adam": partial(torch.optim.Adam, fused=True),
        "adamw": partial(torch.optim.AdamW, fused=True),
        "rmsprop": partial(torch.optim.RMSprop, momentum=momentum, foreach=True),
    }
    return makers[name](model.parameters(), lr=1e-3)


def build_loss(entry: str | Options, output: torch.Tensor) -> Callable[[torch.Tensor], torch.Tensor]:
    name, _ = name_and_options(entry)
    if "categorical" in name:
        return partial(nn.functional.cross_entropy, target=torch.rand_like(output).argmax(1))
    if "binary" in name:
        return partial(nn.functional.binary_cross_entropy_with_logits, target=torch.rand_like(output))
    function = nn.functional.l1_loss if name in ("mae", "meanabsoluteerror") else nn.functional.mse_loss
    return partial(function, target=torch.rand_like(output))


def build_step(config: Options, batch_size: int) -> tuple[Callable[[], None], int]:
    """A function that trains on one batch, and the number of parameters."""
    train = config["train"]
    x = channels_first(torch.rand(batch_size, *config["model"]["input"]))
    model = build_model(config["model"]["layers"], x)
    if "crossentropy" in name_and_options(train["loss"])[0] and isinstance(model[-1], nn.Softmax | nn.Sigmoid):
        del model[-1]  # both sides compute the loss from the logits
    loss = build_loss(train["loss"], model(x).detach())
    optimizer = build_optimizer(train.get("optimizer", "adam"), model)
    clip = train.get("global_clipnorm")

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(loss(model(x)))
        if clip:
            nn.utils.clip_grad_norm_(model.parameters(), number(clip))
        optimizer.step()

    return step, sum(weights.numel() for weights in model.parameters())


def median_milliseconds(step: Callable[[], None], steps: int) -> float:
    times = []
    for _ in range(WARM_UP_STEPS + steps):
        start = time.perf_counter()
        step()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[WARM_UP_STEPS:])


def ask_barecuda(command: list[str]) -> Options:
    result = subprocess.run([*command, "--device", "cpu", "--json"], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr.strip())
    answer: Options = json.loads(result.stdout)
    return answer


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config", type=Path)
    parser.add_argument("--barecuda", default=str(Path(__file__).resolve().parent.parent / "scripts" / "run"))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: all cores")
    parser.add_argument("--batch-size", type=int, help="default: the config's")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each side (default: 5)")
    parser.add_argument("--steps", type=int, default=200, help="timed steps per turn (default: 200)")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    parameters = ask_barecuda([arguments.barecuda, "summary", str(arguments.config)])["parameters"]
    config = yaml.safe_load(arguments.config.read_text(encoding="utf-8"))
    batch_size = arguments.batch_size or config["train"].get("batch_size", 32)

    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.threads])  # barecuda inherits it
    torch.set_flush_denormal(True)  # as barecuda does
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(0)
    step, twin_parameters = build_step(config, batch_size)
    if twin_parameters != parameters:
        sys.exit(f"error: the twin has {twin_parameters:,} parameters, but barecuda's model has {parameters:,}")

    bench = [arguments.barecuda, "bench", str(arguments.config), "--set", f"train.batch_size={batch_size}"]
    bench += ["--threads", str(arguments.threads), "--steps", str(arguments.steps)]
    ours, theirs = [], []
    for _ in range(arguments.rounds):
        result = ask_barecuda(bench)
        ours.append(result["step_ms"])
        theirs.append(median_milliseconds(step, arguments.steps))

    print(f"{arguments.config}, batch {batch_size}, on {result['device_name']}")
    for name, times in [("barecuda", ours), (f"PyTorch {torch.__version__}", theirs)]:
        print(f"{name:24} {statistics.median(times):8.3f} ms per step  (turns: {min(times):.3f} to {max(times):.3f})")
    print(f"barecuda is {statistics.median(theirs) / statistics.median(ours):.2f} times as fast")


if __name__ == "__main__":
    main()
