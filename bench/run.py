"""Measures litefit beside TensorFlow and litert-quantizer on int8 quantization.

Writes benchmarks.json, with a table and a chart of it. Tasks that the file
already holds and this run leaves out are kept.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import report
from peers import LOADERS
from task import Judge, Task, find_tasks

ROOT = Path(__file__).resolve().parents[1]
LITEFIT_FLAGS = {
    report.FAST: "--integer-only --allow-poor-accuracy --effort fast",
    report.FULL: "--integer-only --allow-poor-accuracy",
    report.DEFAULT: "",
    report.PLACED: "--effort fast --target xnnpack",
    report.DYNAMIC: "--effort fast --scheme dynamic",
}
# A run this short is repeated, and the fastest counts, for every tool alike.
SHORT_SECONDS = 0.5
SHORT_RUNS = 3


def make_command(
    tool: str, litefit: Path, model: Path, data: Path, output: Path
) -> list[str | Path]:
    if tool in LITEFIT_FLAGS:
        flags = LITEFIT_FLAGS[tool].split()
        return [litefit, "compile", model, "--data", data, *flags, "-o", output]
    return [sys.executable, ROOT / "bench/peers.py", tool, model, data, output]


def run_once(tool: str, command: list[str | Path], scratch: Path) -> dict[str, float]:
    # Through GNU time, because a child of this process inherits its peak memory.
    peak = scratch / "peak.txt"
    start = time.perf_counter()
    done = subprocess.run(
        ["time", "--format=%M", f"--output={peak}", *command],
        capture_output=True,
        text=True,
        check=True,
    )
    elapsed = time.perf_counter() - start
    return {
        "seconds": elapsed if tool in LITEFIT_FLAGS else float(done.stdout.split()[-1]),
        "peak_mib": int(peak.read_text()) / 1024,
    }


def score_apart(judge: Judge, model: Path) -> dict[str, float]:
    """In a process of its own, since the runtime aborts on some wrong models."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(judge.score(model)))
    process.start()
    process.join()
    if not receiver.poll():
        raise RuntimeError(f"the runtime ended with status {process.exitcode}")
    return dict(receiver.recv())


def measure_tool(tool: str, litefit: Path, judge: Judge, data: Path) -> dict[str, Any]:
    output = data.with_name("output.tflite")
    command = make_command(tool, litefit, judge.task.model, data, output)
    try:
        runs = [run_once(tool, command, data.parent)]
        while len(runs) < SHORT_RUNS and runs[0]["seconds"] < SHORT_SECONDS:
            runs.append(run_once(tool, command, data.parent))
        return min(runs, key=lambda run: run["seconds"]) | score_apart(judge, output)
    except subprocess.CalledProcessError as error:
        print(error.stderr[-1000:], file=sys.stderr)
        return {"failure": "crashes" if error.returncode > 128 else "refuses it"}
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return {"failure": "output doesn't run"}


def measure_task(task: Task, tools: list[str], litefit: Path) -> dict[str, Any]:
    judge = Judge(task)
    inputs: dict[str, Any] = task.load("calibration")[0]
    count = len(next(iter(inputs.values())))
    cores = len(os.sched_getaffinity(0))
    just_running = judge.float_score["run_ms"] / 1000 * count / cores
    results = {report.FLOAT: judge.float_score | {"seconds": just_running}}
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "data.npz"
        np.savez(data, **inputs)
        for tool in tools:
            results[tool] = measure_tool(tool, litefit, judge, data)
            print(task.name, tool, results[tool], file=sys.stderr)
    return results


def main() -> None:
    tools = [*LOADERS, *LITEFIT_FLAGS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="+", type=Path, help="tasks, or folders of them"
    )
    parser.add_argument("--tool", action="append", choices=tools, help="default: all")
    parser.add_argument("--litefit", type=Path, default=ROOT / "build/bin/litefit")
    parser.add_argument("--output", type=Path, default=ROOT / "docs", help="a folder")
    options = parser.parse_args()
    tasks = find_tasks(options.folders)
    if not tasks:
        parser.error("none of these folders holds a task.json")

    options.output.mkdir(parents=True, exist_ok=True)
    results = report.read(options.output)
    for task in tasks:
        measured = measure_task(task, options.tool or tools, options.litefit)
        results.setdefault(task.name, {}).update(measured)
        report.write(results, options.output)


if __name__ == "__main__":
    main()
