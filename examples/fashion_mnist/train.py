"""Trains the example model on Fashion-MNIST, and saves it with samples and labels.

Needs Debian's dataset-fashion-mnist and tensorflow-cpu 2.19.1.
"""

import gzip
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

DATASET = Path("/usr/share/datasets/fashion-mnist")
HERE = Path(__file__).parent
BATCH = 64
SAMPLES = 256
# The width and stride of each inverted residual block.
BLOCKS = [(16, 2), (16, 1), (32, 2), (32, 1), (48, 1)]


def load(split: str) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
    """Returns images with values from 0 to 1, and their classes."""

    def read(name: str, header: int) -> NDArray[np.uint8]:
        content = gzip.decompress((DATASET / f"{split}-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header)

    pixels = read("images-idx3", header=16).reshape(-1, 28, 28, 1)
    return (pixels / 255).astype(np.float32), read("labels-idx1", header=8)


def normalized(
    layer: keras.Layer, x: keras.KerasTensor, relu: bool = True
) -> keras.KerasTensor:
    x = keras.layers.BatchNormalization(momentum=0.9)(layer(x))
    return keras.layers.ReLU(6)(x) if relu else x


def inverted_residual(
    x: keras.KerasTensor, width: int, stride: int
) -> keras.KerasTensor:
    y = normalized(keras.layers.Conv2D(2 * x.shape[-1], 1, use_bias=False), x)
    y = normalized(keras.layers.DepthwiseConv2D(3, stride, "same", use_bias=False), y)
    y = normalized(keras.layers.Conv2D(width, 1, use_bias=False), y, relu=False)
    return x + y if x.shape == y.shape else y


def build() -> keras.Model:
    image = keras.Input((28, 28, 1), name="image")
    x = normalized(keras.layers.Conv2D(16, 3, 2, "same", use_bias=False), image)
    for width, stride in BLOCKS:
        x = inverted_residual(x, width, stride)
    x = normalized(keras.layers.Conv2D(256, 1, use_bias=False), x)
    x = keras.layers.GlobalAveragePooling2D()(x)
    x = keras.layers.Dense(128, activation="relu")(x)
    return keras.Model(image, keras.layers.Dense(10, activation="softmax")(x))


def main() -> None:
    keras.utils.set_random_seed(0)
    images, labels = load("train")
    model = build()
    rate = keras.optimizers.schedules.CosineDecay(0.01, len(images) // BATCH)
    model.compile(
        keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["acc"]
    )
    model.fit(images, labels, BATCH, epochs=1, verbose=2)

    images, labels = load("t10k")
    model.evaluate(images, labels, batch_size=500, verbose=2)
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    (HERE / "model.tflite").write_bytes(converter.convert())
    np.savez_compressed(HERE / "samples.npz", image=images[:SAMPLES])
    np.save(HERE / "labels.npy", labels[:SAMPLES])


if __name__ == "__main__":
    main()
