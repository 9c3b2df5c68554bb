#!/usr/bin/env python3
"""Cuts the files in data/samples from Fashion-MNIST (Debian: dataset-fashion-mnist). Needs NumPy and Pillow."""

import argparse
import gzip
import struct
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Bytes = NDArray[np.uint8]
IDX_UNSIGNED_BYTES = b"\0\0\x08"
NAMES = ["T-shirt", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"]
CLASSES = len(NAMES)
SHOES_AND_BAGS = (5, 7, 8, 9)


def read_idx(path: Path) -> Bytes:
    content = gzip.decompress(path.read_bytes())
    rank = content[3]
    shape = struct.unpack_from(f">{rank}I", content, 4)
    return np.frombuffer(content, np.uint8, offset=4 + 4 * rank).reshape(shape)


def write_idx(path: Path, array: Bytes) -> None:
    header = IDX_UNSIGNED_BYTES + struct.pack(f">B{array.ndim}I", array.ndim, *array.shape)
    path.write_bytes(gzip.compress(header + array.tobytes(), mtime=0))


def first_of_each_class(images: Bytes, labels: Bytes, count: int) -> tuple[Bytes, Bytes]:
    """`count` samples, equally many of each class, in their original order."""
    rows = np.sort(np.concatenate([np.flatnonzero(labels == c)[: count // CLASSES] for c in range(CLASSES)]))
    return images[rows], labels[rows]


def write_cifar_format(path: Path, images: Bytes, labels: Bytes) -> None:
    """Pads each image to 32 x 32 and repeats it as the red, green and blue planes."""
    plane = np.pad(images, [(0, 0), (2, 2), (2, 2)]).reshape(len(images), -1)
    np.column_stack([labels, plane, plane, plane]).tofile(path)


def write_npz(path: Path, images: Bytes, labels: Bytes) -> None:
    """Pixels from 0 to 1, one-hot labels, and how sharply each pixel's surroundings change downward and across."""
    pixels = images / 255
    edges = np.abs(np.stack([np.gradient(pixels, axis=axis) for axis in (1, 2)], axis=-1)) * 2
    np.savez_compressed(
        path,
        images=pixels.astype(np.float16),
        one_hot=np.eye(CLASSES, dtype=np.uint8)[labels],
        edges=edges.astype(np.float16),
    )


def write_scenes(folder: Path, images: Bytes, labels: Bytes) -> None:
    """Four articles on each 64 x 64 image. Its mask is 1 on clothing and 2 on a shoe or a bag."""
    random = np.random.default_rng(0)
    for number in range(len(images) // 4):
        scene, mask = np.zeros((2, 64, 64), np.uint8)
        for corner in range(4):
            image, label = images[4 * number + corner], labels[4 * number + corner]
            top, left = np.multiply(divmod(corner, 2), 32) + random.integers(0, 5, 2)
            scene[top : top + 28, left : left + 28] = image
            mask[top : top + 28, left : left + 28] = (image > 24) * (2 if label in SHOES_AND_BAGS else 1)
        for name, pixels in ("images", scene), ("masks", mask):
            (folder / name).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / name / f"{number:02}.png", optimize=True)


def write_photos(folder: Path, images: Bytes, labels: Bytes) -> None:
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / NAMES[label]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / NAMES[label] / f"{number:03}.jpg", quality=95)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--photos", type=Path, help="instead, save 500 of the samples here as JPEG files, by class")
    arguments = parser.parse_args()
    source, samples = arguments.source, Path(__file__).parent / "samples"
    if arguments.photos:
        images, labels = (read_idx(samples / f"fashion-train-{part}.idx.gz") for part in ("images", "labels"))
        write_photos(arguments.photos, *first_of_each_class(images, labels, 500))
        return

    for prefix, split, count in [("train", "train", 5000), ("t10k", "test", 1000)]:
        all_images = read_idx(source / f"{prefix}-images-idx3-ubyte.gz")
        all_labels = read_idx(source / f"{prefix}-labels-idx1-ubyte.gz")
        images, labels = first_of_each_class(all_images, all_labels, count)
        write_idx(samples / f"fashion-{split}-images.idx.gz", images)
        write_idx(samples / f"fashion-{split}-labels.idx.gz", labels)
        if split == "train":
            write_cifar_format(samples / "fashion-in-cifar10-format.bin", *first_of_each_class(images, labels, 50))
            write_npz(samples / "fashion-100.npz", *first_of_each_class(images, labels, 100))
            write_scenes(samples / "scenes", *first_of_each_class(images, labels, 160))


if __name__ == "__main__":
    main()
