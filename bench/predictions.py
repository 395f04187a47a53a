"""Compares a target's predicted times with what LiteRT takes on this machine.

Prints a Markdown table with three models for each task: the float one, the
all-int8 one and the one placed for the target.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from task import Arrays, Model, Task, each_sample, find_tasks

# The best run counts, as in the profiler.
LEAST_RUNS, LEAST_SECONDS = 30, 0.5


def predict_ms(model: Path, options: argparse.Namespace) -> float:
    command = [options.litefit, "inspect", model, "--target", options.target, "--json"]
    return float(json.loads(subprocess.check_output(command))["microseconds"]) / 1000


def measure_ms(model: Path, sample: Arrays) -> float:
    runner = Model(model)
    while len(runner.seconds) < LEAST_RUNS or sum(runner.seconds) < LEAST_SECONDS:
        runner.run(sample)
    return 1000 * min(runner.seconds)


def time_task(task: Task, options: argparse.Namespace) -> list[tuple[float, float]]:
    """Returns the predicted and the measured time of each model."""
    inputs = task.load("calibration")[0]
    sample = next(each_sample(inputs))
    with tempfile.TemporaryDirectory() as scratch:
        data, int8, placed = (
            Path(scratch, name) for name in ("data.npz", "int8.tflite", "placed.tflite")
        )
        np.savez(data, allow_pickle=False, **inputs)
        command = [options.litefit, "compile", task.model, "--data", data]
        command += ["--effort", "fast"]
        for output, flags in (
            (int8, ["--integer-only"]),
            (placed, ["--target", options.target]),
        ):
            subprocess.run(
                [*command, *flags, "-o", output], capture_output=True, check=True
            )
        return [
            (predict_ms(model, options), measure_ms(model, sample))
            for model in (task.model, int8, placed)
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="+", type=Path, help="tasks, or folders of them"
    )
    parser.add_argument("--target", default="xnnpack")
    parser.add_argument("--litefit", type=Path, default=Path("build/bin/litefit"))
    options = parser.parse_args()

    print("| Task | Float | int8 | Placed |\n|-|-:|-:|-:|")
    errors = []
    for task in find_tasks(options.folders):
        times = time_task(task, options)
        cells = [f"{predicted:.3g} / {measured:.3g}" for predicted, measured in times]
        print(f"| {task.name} | {' | '.join(cells)} |")
        errors.append([abs(predicted / measured - 1) for predicted, measured in times])
    medians = [f"{statistics.median(column):.0%}" for column in zip(*errors)]
    print(f"| Median error | {' | '.join(medians)} |")


if __name__ == "__main__":
    main()
