"""Makes tasks of two mid-size models from their weights on Hugging Face.

convert.py resnet50 PHOTOS OUT       PHOTOS is a folder of JPEG files
convert.py minilm TEXT OUT           TEXT is a file of English prose
"""

import argparse
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageOps
from safetensors.numpy import load_file
from tokenizers import Tokenizer

Arrays = dict[str, NDArray[Any]]

RESNET = "microsoft/resnet-50"
RESNET_DEPTHS = (3, 4, 6, 3)
IMAGE_SIZE = 224
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS, WIDTH, TOKENS = 6, 12, 384, 64


def download_weights(repository: str) -> Arrays:
    return dict(load_file(hf_hub_download(repository, "model.safetensors")))


def resnet50(weights: Arrays, x: Any) -> Any:
    def convolve(x: Any, layer: str, stride: int = 1) -> Any:
        norm = f"resnet.{layer}.normalization"
        scale = weights[f"{norm}.weight"] / np.sqrt(
            weights[f"{norm}.running_var"] + 1e-5
        )
        bias = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
        kernel = weights[f"resnet.{layer}.convolution.weight"].transpose(2, 3, 1, 0)
        margin = [len(kernel) // 2] * 2
        padding = "SAME" if stride == 1 else [[0, 0], margin, margin, [0, 0]]
        return tf.nn.conv2d(x, kernel * scale, stride, padding) + bias

    x = tf.nn.relu(convolve(x, "embedder.embedder", 2))
    # After a RELU, zeros pad a maximum as well as minus infinity does.
    x = tf.nn.max_pool2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 2, "VALID")
    for stage, depth in enumerate(RESNET_DEPTHS):
        for index in range(depth):
            block = f"encoder.stages.{stage}.layers.{index}"
            stride = 2 if stage > 0 and index == 0 else 1
            y = tf.nn.relu(convolve(x, f"{block}.layer.0"))
            y = tf.nn.relu(convolve(y, f"{block}.layer.1", stride))
            shortcut = x if index else convolve(x, f"{block}.shortcut", stride)
            x = tf.nn.relu(convolve(y, f"{block}.layer.2") + shortcut)
    features = tf.reduce_mean(x, (1, 2))
    return features @ weights["classifier.1.weight"].T + weights["classifier.1.bias"]


def minilm(weights: Arrays, tokens: Any, mask: Any) -> Any:
    def dense(x: Any, name: str) -> Any:
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def normalize(x: Any, block: str) -> Any:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        x = (x - mean) * tf.math.rsqrt(variance + 1e-12)
        norm = f"{block}.LayerNorm"
        return x * weights[f"{norm}.weight"] + weights[f"{norm}.bias"]

    def attend(x: Any, block: str) -> Any:
        query, key, value = (
            tf.transpose(
                tf.reshape(dense(x, f"{block}.{part}"), (TOKENS, HEADS, -1)), (1, 0, 2)
            )
            for part in ("query", "key", "value")
        )
        logits = tf.matmul(query, key, transpose_b=True) * (WIDTH // HEADS) ** -0.5
        mixed = tf.nn.softmax(logits + (1 - present) * -1e9) @ value
        return tf.reshape(tf.transpose(mixed, (1, 0, 2)), (TOKENS, WIDTH))

    present = tf.cast(mask, tf.float32)
    x = tf.gather(weights["embeddings.word_embeddings.weight"], tokens[0])
    x += (
        weights["embeddings.position_embeddings.weight"][:TOKENS]
        + weights["embeddings.token_type_embeddings.weight"][0]
    )
    x = normalize(x, "embeddings")
    for index in range(LAYERS):
        layer = f"encoder.layer.{index}"
        x += dense(
            attend(x, f"{layer}.attention.self"), f"{layer}.attention.output.dense"
        )
        x = normalize(x, f"{layer}.attention.output")
        hidden = tf.nn.gelu(dense(x, f"{layer}.intermediate.dense"))
        x = normalize(x + dense(hidden, f"{layer}.output.dense"), f"{layer}.output")
    # The mean of the tokens, whose length normalization makes irrelevant.
    return tf.math.l2_normalize(present @ x, -1)


def read_photos(folder: Path, count: int) -> Arrays:
    def read(path: Path) -> NDArray[np.float32]:
        image = ImageOps.fit(Image.open(path).convert("RGB"), (IMAGE_SIZE, IMAGE_SIZE))
        mean, deviation = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
        return np.asarray((np.asarray(image) / 255 - mean) / deviation, np.float32)

    return {"x": np.stack([read(p) for p in sorted(folder.glob("*.jpg"))[:count]])}


def read_sentences(path: Path, count: int) -> Arrays:
    file = hf_hub_download(MINILM, "tokenizer.json")
    tokenizer = Tokenizer.from_file(file)
    tokenizer.truncation = tokenizer.padding = None
    encode = tokenizer.compile().encode
    sentences = [s for s in re.split(r"(?<=\.)\s+", path.read_text()) if len(s) > 30]
    tokens = np.zeros((min(count, len(sentences)), TOKENS), np.int32)
    for row, sentence in zip(tokens, sentences):
        ids = encode(sentence).ids[:TOKENS]
        row[: len(ids)] = ids
    # Token 0 is the padding.
    return {"tokens": tokens, "mask": (tokens > 0).astype(np.int32)}


def write_task(
    folder: Path, network: Callable[..., Any], weights: Arrays, samples: Arrays
) -> None:
    """Alternate samples go to calibration and to evaluation."""
    inputs = [tf.TensorSpec((1, *x.shape[1:]), x.dtype, k) for k, x in samples.items()]
    function = tf.function(lambda *x: network(weights, *x), autograph=False)
    converter = tf.lite.TFLiteConverter.from_concrete_functions(
        [function.get_concrete_function(*inputs)], tf.Module()
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.tflite").write_bytes(converter.convert())
    (folder / "task.json").write_text(json.dumps({"metric": "sqnr"}) + "\n")
    for first, split in enumerate(("calibration", "evaluation")):
        half: dict[str, Any] = {name: x[first::2] for name, x in samples.items()}
        np.savez(folder / f"{split}.npz", **half)


def main() -> None:
    models: dict[str, tuple[Callable[..., Any], str, Callable[..., Arrays]]] = {
        "resnet50": (resnet50, RESNET, read_photos),
        "minilm": (minilm, MINILM, read_sentences),
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", choices=models)
    parser.add_argument("source", type=Path, help="where the samples come from")
    parser.add_argument("output", type=Path, help="the task's folder")
    parser.add_argument("--samples", type=int, default=32, help="in each split")
    options = parser.parse_args()
    network, repository, read = models[options.model]
    samples = read(options.source, 2 * options.samples)
    write_task(options.output, network, download_weights(repository), samples)


if __name__ == "__main__":
    main()
