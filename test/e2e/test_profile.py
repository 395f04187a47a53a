"""The profiler fits the formulas that litefit then predicts with."""

import json
import subprocess
import sys

import numpy as np
import pytest
from litefit.profiler import backends, fit, ops, target_file
from litefit.profiler.graph import serialize
from support import litefit
from support.tools import ROOT


class Ideal:
    """A back end whose times are known, and which has no int8 ABS."""

    scales = {"float32": 0.02, "int8": 0.02}  # noqa: RUF012

    def describe(self):
        return 'an "ideal" device'

    def overheads(self):
        return {"partition": 5.0}

    def time_op(self, op):
        result = op.outputs[0]
        if (op.name, result.type) == ("ABS", "int8"):
            return None
        size = np.prod(result.shape)
        if op.name == "CONV_2D":
            rate = 1e-4 if result.type == "int8" else 3e-4
            return 2 + rate * size * np.prod(op.inputs[1].shape[1:])
        return 1 + 0.01 * size


def predict(new_path, target, op):
    model = new_path(".tflite")
    model.write_bytes(serialize([op]))
    return json.loads(litefit("inspect", model, "--target", target, "--json").stdout)


def test_a_known_cost_is_recovered(new_path):
    device = Ideal()
    costs = target_file.format_costs(
        "costs", device, fit.fit(fit.measure(device, 1, lambda share: None))
    )
    target = new_path(".toml")
    target.write_text(
        target_file.without_costs((ROOT / "targets/xnnpack.toml").read_text()) + costs
    )
    for kind in ("float32", "int8"):
        for op in (
            ops.conv(kind, [1, 50, 30, 24], 40, (3, 3)),
            ops.unary("TANH", kind, [3, 1000]),
        ):
            plan = predict(new_path, target, op)
            assert plan["microseconds"] == pytest.approx(
                device.time_op(op) + 5, rel=0.01
            )
            assert plan["devices"][0] == {
                "name": "xnnpack",
                "estimated": False,
                "cost_source": device.describe(),
            }


def test_no_coefficient_is_negative():
    x = np.linspace(1, 2, 8)
    solution = fit.solve_nonnegative(np.stack([np.ones(8), x], axis=1), 3 * x - 1)
    assert solution[0] == 0
    assert solution[1] == pytest.approx(x @ (3 * x - 1) / (x @ x))


@pytest.mark.parametrize(
    ("backend", "taken", "refused"),
    [
        (lambda: backends.LiteRT(xnnpack=True), ("ABS", "float32"), ("ABS", "int8")),
        (lambda: backends.LiteRT(xnnpack=False), ("ABS", "int8"), ("SIN", "int8")),
        (lambda: backends.Vela("ethos-u55-128"), ("ABS", "int8"), ("ABS", "float32")),
    ],
    ids=["xnnpack", "cpu", "vela"],
)
def test_back_ends_time_only_what_they_run(backend, taken, refused):
    device = backend()
    assert np.isfinite(device.time_op(ops.unary(*taken, [1, 16, 16, 8])))
    assert device.time_op(ops.unary(*refused, [1, 16, 16, 8])) is None


def test_an_unwritable_output_is_refused_at_once(tmp_path):
    output = tmp_path / "absent" / "mine.toml"
    command = [sys.executable, "-m", "litefit", "profile", "-o", output]
    done = subprocess.run(
        command, cwd=ROOT / "python", capture_output=True, text=True, check=False
    )
    assert done.returncode == 1
    assert str(output) in done.stderr
