"""Tiles each task for TFLite Micro, and measures the arena and the extra work there.

Prints a Markdown table. Each arena is the least in which the real runtime allocates,
and each tiled model must give the untiled one's results bit for bit.
"""

import argparse
import bisect
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from micro_arena import AMPLE, fits
from task import Task, find_tasks
from tflite_micro.python.tflite_micro import runtime

RUNS = 5
# A target under which an op's time is its multiply-adds.
COUNTER = 'version = 1\nname = "macs"\n[[costs.ops]]\nterms = ["macs"]\nany = [1]\n'


def find_arena(model: Path) -> int:
    return bisect.bisect_left(range(AMPLE), True, key=lambda size: fits(model, size))


def race(models: list[Path]) -> list[float]:
    """The least processor time of each, on the same noise. Their results must be equal."""
    devices = [runtime.Interpreter.from_file(str(m), arena_size=AMPLE) for m in models]
    shape = devices[0].get_input_details(0)["shape"]
    seconds = np.zeros((RUNS, len(models)))
    for run in range(RUNS):
        noise = np.random.default_rng(run).integers(-128, 128, shape, np.int8)
        for number, device in enumerate(devices):
            device.set_input(noise, 0)
            start = time.process_time()
            device.invoke()
            seconds[run, number] = time.process_time() - start
            np.testing.assert_equal(device.get_output(0), devices[0].get_output(0))
    return list(seconds.min(axis=0))


def measure(task: Task, program: str, folder: Path) -> list[str]:
    def litefit(*arguments: object, check: bool = True) -> Any:
        command = [program, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=check)

    def inspect(model: Path, target: object) -> Any:
        return json.loads(
            litefit("inspect", model, "--target", target, "--json").stdout
        )

    whole, least, halfway = (folder / f"{n}.tflite" for n in range(3))
    np.savez(folder / "data.npz", **task.load("calibration")[0])  # type: ignore[arg-type]
    (folder / "macs.toml").write_text(COUNTER)
    micro = "--target", "tflite-micro"
    flags = "--data", folder / "data.npz", "--effort", "fast", "--io-type", "int8"
    litefit("compile", task.model, *micro, *flags, "-o", whole)
    tile = "compile", whole, *micro, "--scheme", "keep", "--max-ram"
    refusal = litefit(*tile, 1, "-o", least, check=False).stderr
    smallest = int(re.findall(r"least arena found is (\d+)", refusal)[0])
    litefit(*tile, smallest, "-o", least)
    arena = find_arena(whole)
    if smallest >= arena:
        return [f"{arena:,}", *["no less"] * 2, "", "", ""]
    litefit(*tile, round(1.1 * smallest), "-o", halfway)

    models = [whole, halfway, least]
    plans = [inspect(model, "tflite-micro") for model in models]
    work = [
        [inspect(model, folder / "macs.toml")["microseconds"] for model in models],
        race(models),
        [plan["microseconds"] for plan in plans],
    ]
    return [
        f"{arena:,}",
        *(f"{find_arena(model):,}" for model in models[1:]),
        *(", ".join(f"{x / row[0] - 1:+.0%}" for x in row[1:]) for row in work),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", type=Path)
    parser.add_argument("--litefit", default="build/bin/litefit")
    options = parser.parse_args()
    print("| Task | Untiled | Within 10% | Least | Multiply-adds | Time | Predicted |")
    print("|-|-:|-:|-:|-:|-:|-:|")
    for task in find_tasks(options.tasks):
        with tempfile.TemporaryDirectory() as folder:
            cells = measure(task, options.litefit, Path(folder))
        print(f"| {' | '.join([task.name, *cells])} |", flush=True)


if __name__ == "__main__":
    main()
