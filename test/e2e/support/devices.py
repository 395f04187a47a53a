"""Runs models in TFLite Micro and on LiteRT's GPU accelerator.

Either may crash on a model, so each runs in a process of its own, which serves until it does.
The accelerator needs a Vulkan device; Mesa's software one gives real results and partitions.
"""

import faulthandler
import functools
import math
import multiprocessing
import os
import re
import signal
import sys
import tempfile
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
from ai_edge_litert import compiled_model as api
from ai_edge_litert.environment import Environment
from tflite_micro.python.tflite_micro import runtime as micro_runtime

from .builder import TYPE_NAMES
from .reader import content, read_model
from .runtime import decode, encode, fetch, load
from .tools import ROOT

ARENA_BYTES = 4 << 20
MOST_SECONDS = 120


@dataclass
class Outcome:
    # For each run, the real values of each output, flat. None if the model failed.
    outputs: list | None
    log: str

    @property
    def refused(self):
        """The names of the ops that the accelerator says it doesn't support."""
        lists = re.findall(r"by GPU delegate:\n(.*?) will run on", self.log, re.DOTALL)
        return set(re.findall(r"^(?:CUSTOM )?(\w+): ", "\n".join(lists), re.MULTILINE))

    @property
    def cpu_ops(self):
        """How many ops of the first subgraph the accelerator leaves."""
        left = re.search(r"(\d+) \w+ will run on the CPU", self.log)
        return int(left[1]) if left else 0

    @property
    def complaint(self):
        noise = re.compile(
            r"INFO|WARNING|Warning|error: XDG|[IW]\d{4}|└ Could not load"
        )
        return "; ".join(x for x in self.log.splitlines() if not noise.match(x))[:400]


def read_rows(target):
    """The `[[ops]]` of a built-in target's file."""
    tomllib = pytest.importorskip("tomllib")
    return tomllib.loads((ROOT / f"targets/{target}.toml").read_text())["ops"]


def details(graph, indices):
    """What `encode` and `decode` ask of each tensor, and its shape."""
    for tensor in (graph.tensors[index] for index in indices):
        q = tensor.quantization
        is_scaled = q and q.scale is not None and len(q.scale)
        yield {
            "dtype": np.dtype(TYPE_NAMES[tensor.type].lower()),
            "quantization": (q.scale[0], q.zeroPoint[0]) if is_scaled else (0, 0),
            "shape": () if tensor.shape is None else tuple(map(int, tensor.shape)),
        }


def litert(model, runs, outputs, xnnpack=False):
    """The CPU, which also aborts on some models."""
    interpreter = load(model, xnnpack)
    for inputs in runs:
        for detail, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
        yield [fetch(interpreter, d) for d in interpreter.get_output_details()]


def micro(model, runs, outputs):
    interpreter = micro_runtime.Interpreter.from_bytes(model, arena_size=ARENA_BYTES)
    for inputs in runs:
        for position, value in enumerate(inputs):
            interpreter.set_input(value, position)
        interpreter.invoke()
        yield [interpreter.get_output(n).copy() for n in range(len(outputs))]


@functools.cache
def gpu_environment():
    # Tiny models spend their time compiling shaders, so Mesa is not to optimize them.
    os.environ.update(LP_NUM_THREADS="0", GALLIVM_PERF="nopt")
    return Environment.create()


def gpu(model, runs, outputs):
    options = api.Options(
        api.HardwareAccelerator.GPU | api.HardwareAccelerator.CPU,
        api.CpuOptions(num_threads=1),
        # So that an error is the model's, and not that of half precision.
        api.GpuOptions(enforce_f32=True),
    )
    compiled = api.CompiledModel.from_buffer(
        model, options=options, environment=gpu_environment()
    )
    sources, sinks = compiled.create_input_buffers(0), compiled.create_output_buffers(0)
    # As bytes, since the package lacks some types.
    for inputs in runs:
        for source, value in zip(sources, inputs, strict=True):
            source.write(value.ravel().view(np.int8))
        compiled.run_by_index(0, sources, sinks)
        yield [
            sink.read(math.prod(d["shape"]) * d["dtype"].itemsize, np.int8).view(
                d["dtype"]
            )
            for sink, d in zip(sinks, outputs, strict=True)
        ]


def execute(runtime, model, runs):
    signal.alarm(MOST_SECONDS)
    graph = read_model(model).subgraphs[0]
    inputs, outputs = (list(details(graph, x)) for x in (graph.inputs, graph.outputs))
    stored = [
        [encode(x, d).reshape(d["shape"]) for x, d in zip(run, inputs, strict=True)]
        for run in runs
    ]
    try:
        return [
            [decode(np.ravel(y), d) for y, d in zip(result, outputs, strict=True)]
            for result in runtime(model, stored, outputs)
        ]
    finally:
        signal.alarm(0)


def start_worker(descriptor, scratch):
    faulthandler.disable()
    # A crash leaves temporary files behind, so they go where the parent removes them.
    tempfile.tempdir = scratch
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    # pytest has replaced it with one that writes elsewhere.
    sys.stdout = sys.__stdout__


class Device:
    """`Device(gpu)` or `Device(micro)`, in a `with` statement. Takes models without signatures."""

    def __init__(self, runtime):
        self.runtime, self.pool = runtime, None

    def __enter__(self):
        self.log = tempfile.TemporaryFile("w+", errors="replace")
        self.scratch = tempfile.TemporaryDirectory(prefix="litefit-")
        return self

    def __exit__(self, *_):
        self.stop()
        self.log.close()
        self.scratch.cleanup()

    def stop(self):
        if self.pool:
            self.pool.shutdown()
        self.pool = None

    def run(self, model, runs):
        """Runs the model on each list of inputs in turn, with its state carried over."""
        self.log.seek(0)
        self.log.truncate()
        self.pool = self.pool or ProcessPoolExecutor(
            1,
            multiprocessing.get_context("fork"),
            start_worker,
            (self.log.fileno(), self.scratch.name),
        )
        job = self.pool.submit(execute, self.runtime, content(model), runs)
        try:
            outputs, error = job.result(), ""
        except (BrokenExecutor, RuntimeError, ValueError) as failure:
            outputs, error = None, f"{type(failure).__name__}: {failure}\n"
            if isinstance(failure, BrokenExecutor):
                self.stop()
        self.log.seek(0)
        log = self.log.read()
        if "No adapters found" in log:
            pytest.skip("LiteRT finds no Vulkan device; it needs Mesa 25 or a GPU")
        return Outcome(outputs, log + error)
