"""The real back ends, asked how long an op takes on them. Times are in microseconds."""

import csv
import dataclasses
import itertools
import os
import platform
import re
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from ai_edge_litert import interpreter as litert

from . import ops
from .graph import Op, serialize

_TIMING_SECONDS = 0.002


class Backend(Protocol):
    # The kinds that it is measured in, each with how far to shrink the ops.
    scales: dict[str, float]

    def describe(self) -> str:
        """Where the figures come from."""

    def time_op(self, op: Op) -> float | None:
        """None if the back end doesn't take the op."""

    def overheads(self) -> dict[str, float]:
        """The keys of the cost table that price a partition."""


@contextmanager
def silenced() -> Iterator[None]:
    """Hides what native code prints."""
    sys.stdout.flush()
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    try:
        with open(os.devnull, "wb") as sink:
            for stream in saved:
                os.dup2(sink.fileno(), stream)
        yield
    finally:
        sys.stdout.flush()
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)


def load(model: bytes, xnnpack: bool) -> Any:
    """An interpreter on one thread, with noise in its inputs."""
    resolvers = litert.OpResolverType
    resolver = (
        resolvers.AUTO if xnnpack else resolvers.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    interpreter = litert.Interpreter(
        model_content=model, experimental_op_resolver_type=resolver, num_threads=1
    )
    interpreter.allocate_tensors()
    # Positive values are in the domain of every op.
    noise = np.random.default_rng(0).uniform(1, 4, 4099)
    for detail in interpreter.get_input_details():
        interpreter.set_tensor(
            detail["index"], np.resize(noise.astype(detail["dtype"]), detail["shape"])
        )
    return interpreter


def count_partitions(interpreter: Any) -> int:
    return sum(op["op_name"] == "DELEGATE" for op in interpreter._get_ops_details())


def best_time(interpreter: Any, seconds: float = _TIMING_SECONDS) -> float:
    """The fastest run after the first, since other work only ever adds time."""
    interpreter.invoke()
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        interpreter.invoke()
        times.append(time.perf_counter() - start)
    return 1e6 * min(times)


def chain(links: Sequence[Op]) -> list[Op]:
    """Makes each op read the result of the one before."""
    rest = itertools.pairwise(links)
    return [
        links[0],
        *(
            dataclasses.replace(op, inputs=[*before.outputs, *op.inputs[1:]])
            for before, op in rest
        ),
    ]


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    found = re.search(r"model name\s*: (.*)", text)
    return (found[1] if found else platform.machine()) + " with VNNI" * ("vnni" in text)


class LiteRT:
    """LiteRT on this machine: its built-in kernels, or the XNNPACK delegate."""

    def __init__(self, xnnpack: bool) -> None:
        self._xnnpack = xnnpack
        self.scales = {"float32": 1.0, "int8": 1.0, "hybrid": 1.0}
        if not xnnpack:
            self.scales = {"float32": 0.5, "int8": 0.5, "hybrid": 0.1, "int16": 0.02}
        # What a call costs whatever the model: where the line through two chains meets zero.
        self._call = 2 * self._time_chain(["ABS"] * 2) - self._time_chain(["ABS"] * 4)

    def describe(self) -> str:
        return f"timed in ai-edge-litert {version('ai-edge-litert')} on one thread of {_processor()}"

    def _time_chain(self, names: Sequence[str]) -> float:
        links = [ops.unary(name, "float32", [8]) for name in names]
        return best_time(load(serialize(chain(links)), self._xnnpack), 0.05)

    def time_op(self, op: Op) -> float | None:
        if op.name == "RESHAPE":
            # Only a reshape of the model's own input or output has to copy.
            return self._time_inner_reshape(op)
        return self._time_graph([op])

    def _time_inner_reshape(self, op: Op) -> float | None:
        (source, *_), (result,) = op.inputs, op.outputs
        assert source
        there, back = (source.shape, result.shape), (result.shape, source.shape)
        short, long = (
            self._time_graph(
                chain(
                    [
                        ops.reshape(source.type, *shapes)
                        for shapes in [there, back] * pairs
                    ]
                )
            )
            for pairs in (1, 9)
        )
        return None if short is None or long is None else (long - short) / 16

    def _time_graph(self, graph: Sequence[Op]) -> float | None:
        try:
            interpreter = load(serialize(graph), self._xnnpack)
            if self._xnnpack and not count_partitions(interpreter):
                return None
            return best_time(interpreter) - self._call
        except RuntimeError:  # The runtime has no kernel for this kind.
            return None

    def overheads(self) -> dict[str, float]:
        if not self._xnnpack:
            return {}
        cuts = 32
        broken = self._time_chain(["ABS", "SIGN"] * cuts)
        whole = self._time_chain(["ABS"] * cuts + ["SIGN"] * cuts)
        return {"partition": max(broken - whole, 0) / (cuts - 1)}


def run_vela(model: bytes, accelerator: str) -> tuple[bytes, float]:
    """What Vela compiles `model` to, and its estimate of the NPU's time."""
    from ethosu.vela import vela  # Only those who profile an Ethos-U need it.

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "m.tflite").write_bytes(model)
        vela.main(
            [
                str(folder / "m.tflite"),
                "--accelerator-config",
                accelerator,
                "--output-dir",
                name,
            ]
        )
        (summary,) = folder.glob("*.csv")
        (row,) = csv.DictReader(summary.read_text().splitlines())
        return (folder / "m_vela.tflite").read_bytes(), 1e6 * float(
            row["inference_time"]
        )


class Vela:
    """An Ethos-U, by the cycle estimates of Arm's compiler."""

    def __init__(self, accelerator: str) -> None:
        self._accelerator = accelerator
        self.scales = {"int8": 0.25, "int16": 0.25}

    def describe(self) -> str:
        return f"fitted to the cycle estimates of Vela {version('ethos-u-vela')} for {self._accelerator}"

    def time_op(self, op: Op) -> float | None:
        try:
            return run_vela(serialize([op]), self._accelerator)[1] or None
        except RuntimeError:  # Vela holds the op invalid in this kind.
            return None

    def overheads(self) -> dict[str, float]:
        return {}
