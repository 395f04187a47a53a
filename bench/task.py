"""A task: a float model with samples to calibrate it on and to judge it by.

docs/benchmarks.md describes the folder.
"""

import csv
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from numpy.typing import NDArray
from PIL import Image

Arrays = dict[str, NDArray[Any]]

# SQNR settles long before accuracy does.
MAX_UNLABELLED_IMAGES = 128


class Model:
    """A model with one signature and float or token inputs, in LiteRT on one thread."""

    def __init__(self, path: Path) -> None:
        self.runtime = Interpreter(model_path=str(path), num_threads=1)
        self.runtime.allocate_tensors()
        self.seconds: list[float] = []

    def find_input(self, name: str) -> int:
        inputs = self.runtime.get_input_details()
        if len(inputs) == 1:
            return int(inputs[0]["index"])
        return int(
            self.runtime.get_signature_runner().get_input_details()[name]["index"]
        )

    def run(self, sample: Arrays) -> list[NDArray[np.float32]]:
        for name, value in sample.items():
            self.runtime.set_tensor(self.find_input(name), value)
        start = time.perf_counter()
        self.runtime.invoke()
        self.seconds.append(time.perf_counter() - start)
        outputs = self.runtime.get_output_details()
        return [self.runtime.get_tensor(output["index"]) for output in outputs]


def each_sample(arrays: Arrays) -> Iterator[Arrays]:
    """Yields the samples along axis 0, each as a batch of one."""
    for values in zip(*arrays.values(), strict=True):
        yield {name: value[None] for name, value in zip(arrays, values)}


class Task:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.name = self.folder.name
        self.model = self.folder / "model.tflite"
        self.settings = json.loads((self.folder / "task.json").read_text())
        self.has_classes = self.settings.get("metric") == "top1"

    def load(self, split: str) -> tuple[Arrays, NDArray[Any] | None]:
        """Returns the model's inputs and the labels."""
        if "images" in self.settings:
            arrays = self.load_images(split)
        else:
            arrays = dict(np.load(self.folder / f"{split}.npz"))
        labels = arrays.pop("y", None)
        return {name: self.normalize(x) for name, x in arrays.items()}, labels

    def normalize(self, values: NDArray[Any]) -> NDArray[Any]:
        if values.dtype == np.int32:
            return values
        mean = np.float32(self.settings.get("input_mean", 0))
        deviation = np.float32(self.settings.get("input_std", 1))
        return np.asarray((values.astype(np.float32) - mean) / deviation)

    def load_images(self, split: str) -> Arrays:
        folder = self.folder.parents[1] / "images" / self.settings["images"] / split
        rows = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
        if not self.has_classes:
            del rows[MAX_UNLABELLED_IMAGES:]
        (image,) = Model(self.model).runtime.get_input_details()
        size = (image["shape"][2], image["shape"][1])
        pixels = [
            Image.open(folder / row["file"])
            .convert("RGB")
            .resize(size, Image.Resampling.BILINEAR)
            for row in rows
        ]
        labels = np.array([int(row["label"]) for row in rows])
        return {
            "x": np.stack([np.asarray(image) for image in pixels]),
            "y": labels + self.settings.get("label_offset", 0),
        }


def find_tasks(folders: list[Path]) -> list[Task]:
    files = [file for folder in folders for file in sorted(folder.rglob("task.json"))]
    return [Task(file.parent) for file in files]


class Judge:
    """Scores models against the float model on a task's evaluation samples."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.inputs, self.labels = task.load("evaluation")
        self.expected, milliseconds = self.run(task.model)
        self.float_score = self.describe(task.model, self.expected, milliseconds)

    def run(self, path: Path) -> tuple[list[NDArray[np.float32]], float]:
        """Returns each output for all samples, and the fastest run in milliseconds."""
        model = Model(path)
        results = []
        for sample in each_sample(self.inputs):
            if self.task.settings.get("reset_variables"):
                model.runtime.reset_all_variables()
            results.append(model.run(sample))
        outputs = [np.concatenate(output) for output in zip(*results)]
        return outputs, 1000 * min(model.seconds)

    def describe(
        self, path: Path, outputs: list[NDArray[np.float32]], milliseconds: float
    ) -> dict[str, float]:
        score = {"bytes": path.stat().st_size, "run_ms": milliseconds}
        if self.task.has_classes:
            score["top1"] = 100 * float(np.mean(outputs[0].argmax(-1) == self.labels))
        return score

    def score(self, path: Path) -> dict[str, float]:
        outputs, milliseconds = self.run(path)
        sqnr = min(map(compute_sqnr, self.expected, outputs))
        return self.describe(path, outputs, milliseconds) | {"sqnr_db": sqnr}


def compute_sqnr(expected: NDArray[np.float32], actual: NDArray[np.float32]) -> float:
    signal = np.square(expected).sum(dtype=np.float64)
    noise = np.square(expected - actual).sum(dtype=np.float64)
    return float(10 * np.log10(signal / noise)) if noise else float("inf")
