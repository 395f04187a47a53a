"""Calibration methods, and statistics that are saved and merged."""

import json

import numpy as np
import pytest
from support import Model, litefit, operators


def scaled(factor=2.0):
    m = Model()
    m.output(m.op("MUL", [m.input([1, 4096], name="x"), factor]))
    return m


def input_range(path):
    (_, _, (quantized,)), *_ = operators(path)
    table = quantized.quantization
    return (np.array([-128, 127]) - table.zeroPoint[0]) * table.scale[0]


@pytest.fixture
def calibrate(new_path, model_path):
    def run(model, samples):
        data, saved = new_path(".npy"), new_path(".json")
        np.save(data, samples)
        litefit("calibrate", model_path(model), "--data", data, "-o", saved)
        return saved

    return run


@pytest.fixture
def samples(rng):
    """Uniform in -1..1, but for one value."""
    values = rng.uniform(-1, 1, (40, 4096)).astype(np.float32)
    values[-1, 0] = 5
    return values


@pytest.mark.parametrize(
    ("method", "high"), [("minmax", 5), ("average-minmax", 1.1), ("percentile", 1)]
)
def test_method(compile_model, samples, method, high):
    output = compile_model(scaled(), "--calibration", method, data=samples).output
    assert input_range(output) == pytest.approx([-1, high], abs=0.03)


def test_mse_clips_less_than_a_percentile(compile_model, samples):
    output = compile_model(scaled(), "--calibration", "mse", data=samples).output
    assert 2 < input_range(output)[1] < 5


@pytest.mark.parametrize("method", ["minmax", "average-minmax", "percentile", "mse"])
def test_shards_merge_into_the_whole(compile_model, calibrate, samples, method):
    flags = ["--calibration", method, "--effort", "fast"]
    shards = [f"--ranges={calibrate(scaled(), part)}" for part in np.split(samples, 4)]
    merged = compile_model(scaled(), *flags, *shards).output
    whole = compile_model(scaled(), *flags, data=samples).output
    assert input_range(merged) == pytest.approx(input_range(whole), rel=0.02)


def test_statistics_as_an_editor_saves_them(compile_model, calibrate, samples):
    saved = calibrate(scaled(), samples)
    expected = compile_model(scaled(), "--ranges", saved).output.read_bytes()
    text = json.dumps(json.loads(saved.read_text()), indent=2)
    saved.write_text(text, "utf-8-sig", newline="\r\n")
    assert compile_model(scaled(), "--ranges", saved).output.read_bytes() == expected


def test_statistics_that_do_not_fit_are_refused(compile_model, calibrate, samples):
    saved = calibrate(scaled(), samples)
    other = compile_model(scaled(3.0), "--ranges", saved, status=1)
    assert "another model" in other.stderr
    saved.write_text(json.dumps(json.loads(saved.read_text()) | {"version": 99}))
    assert "version" in compile_model(scaled(), "--ranges", saved, status=1).stderr


def test_samples_that_are_not_finite_or_too_few(compile_model, samples):
    samples[3, 7] = np.inf
    done = compile_model(scaled(), data=samples[:8])
    assert "leaving out sample 3" in done.stderr and "too few samples" in done.stderr
    assert input_range(done.output) == pytest.approx([-1, 1], abs=0.03)
