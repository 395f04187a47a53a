"""Budgets, confirmed in the real runtime on samples that litefit never saw."""

import json
import re

import numpy as np
import pytest
from support import Model, Runner, count_ops, sqnr


@pytest.fixture(scope="module")
def model():
    rng, m = np.random.default_rng(1), Model()
    y = m.input([1, 16, 16, 8], name="x")
    for channels in (32, 64, 64, 32):
        fan_in = 9 * y.shape[-1]
        filters = rng.standard_normal((channels, 3, 3, y.shape[-1])) * np.sqrt(
            2 / fan_in
        )
        y = m.op(
            "CONV_2D",
            [y, filters, np.zeros(channels)],
            fused_activation_function="RELU",
        )
    y = m.op(
        "RESHAPE",
        [m.op("STRIDED_SLICE", [y, [0] * 4, y.shape, [1, 8, 8, 1]]), [1, 128]],
    )
    m.output(m.op("FULLY_CONNECTED", [y, rng.standard_normal((10, 128)), None]))
    return m


def images(seed, count=64):
    return np.random.default_rng(seed).standard_normal((count, 16, 16, 8), np.float32)


@pytest.fixture
def within(compile_model, model, new_path):
    """within(*flags) gives the output's size, its SQNR on new samples, and its report."""

    def run(*flags):
        report = new_path(".json")
        out = compile_model(
            model, "--effort", "fast", *flags, "--report", report, data=images(0)
        ).output
        unseen = images(1, 32)
        found = sqnr(Runner(model).over(unseen), Runner(out).over(unseen))
        return out.stat().st_size, found, json.loads(report.read_text())

    return run


def test_more_accuracy_costs_more(within):
    times = []
    for floor in (20, 42, 70):
        _, found, report = within("--min-sqnr", floor)
        assert found > floor - 1.5
        assert report["budget"]["sqnr_db"] >= floor
        (chosen,) = [point for point in report["budget"]["curve"] if point["chosen"]]
        times.append(chosen["microseconds"])
    assert times[0] < times[2] and times == sorted(times)


def test_size_alone_maximizes_accuracy(within):
    small, large = within("--max-size", "60KB"), within("--max-size", 120_000)
    assert 45_000 < small[0] <= 60_000 < large[0] <= 120_000
    assert large[1] > small[1] + 6
    assert len(large[2]["budget"]["curve"]) > 3


def test_ram(within):
    _, found, report = within("--max-ram", "40KB", "--min-sqnr", 20)
    assert report["budget"]["peak_ram_bytes"] <= 40_000
    assert found > 19


def test_integer_only_uses_int16_instead_of_float(within):
    _, found, report = within("--min-sqnr", 34, "--integer-only")
    assert found > 32.5
    assert set(report["precisions"]) <= {"int8", "int16", "conversion"}


def test_drop_is_of_top1_with_labels(compile_model, model, tmp_path):
    samples = images(0, 120)
    (scores,) = Runner(model).over(samples)
    np.save(tmp_path / "labels.npy", scores.argmax(-1).ravel())
    flags = ["--effort", "fast", "--max-drop", 2]
    assert "points in agreement" in compile_model(model, *flags, data=samples).stdout
    done = compile_model(
        model, *flags, "--labels", tmp_path / "labels.npy", data=samples
    )
    assert float(re.search(r"drop of (\S+) points in top-1", done.stdout)[1]) <= 2


@pytest.mark.parametrize(
    "flags", ["--max-size 5000", "--max-ram 100", "--max-size 60000 --min-sqnr 50"]
)
def test_impossible_budget_states_the_best(compile_model, model, flags):
    done = compile_model(
        model, "--effort", "fast", *flags.split(), data=images(0, 16), status=1
    )
    assert re.search(
        r"can't be met; the best reached is [\d.]+ dB, \d+ bytes", done.stderr
    )


def test_budget_needs_samples(compile_model, model):
    assert "--data" in compile_model(model, "--min-sqnr", 30, status=2).stderr
    few = compile_model(model, "--min-sqnr", 30, data=images(0, 3), status=1)
    assert "at least 8 samples" in few.stderr
    assert (
        "not a size" in compile_model(model, "--max-size", "3 bananas", status=2).stderr
    )


def test_labels_that_are_no_classes_are_not_trusted(compile_model, model, tmp_path):
    np.save(tmp_path / "y.npy", np.full(64, 10))
    flags = ["--effort", "fast", "--max-drop", 5, "--labels", tmp_path / "y.npy"]
    done = compile_model(model, *flags, data=images(0))
    assert "0.0% of the labels" in done.stderr
    assert "points in agreement" in done.stdout


@pytest.mark.parametrize("rare", range(4))
def test_sqnr_holds_on_all_samples(compile_model, rng, rare):
    """One sample, wherever it lies, falls on the steep part of a TANH."""
    m = Model()
    m.output(m.op("TANH", [m.op("ADD", [m.input([1, 64], name="x"), 0.01])]))
    samples = np.float32(rng.choice([-40, 40], (32, 1, 64)))
    samples[rare] = rng.standard_normal(64)
    out = compile_model(m, "--effort", "fast", "--min-sqnr", 70, data=samples).output
    assert sqnr(Runner(m).over(samples), Runner(out).over(samples)) > 69


# Only the int8 convolution that a FULLY_CONNECTED becomes is quicker than float on the CPU.
CONVOLUTIONS_ONLY = """
version = 1
name = "convolver"
host = "cpu"
rewrites = "{rewrites}"

[[ops]]
names = "CONV_2D RESHAPE"
types = "int8"

[[costs.ops]]
terms = ["1"]
any = [1]

[[host_costs.ops]]
terms = ["macs"]
float32 = [1]
any = [2]
"""


@pytest.mark.parametrize("rewrites", ["", "fully-connected-to-conv"])
def test_times_include_the_targets_rewrites(compile_model, new_path, rng, rewrites):
    m, target = Model(), new_path(".toml")
    x = m.input([1, 64], name="x")
    m.output(m.op("FULLY_CONNECTED", [x, rng.standard_normal((64, 64)), None]))
    target.write_text(CONVOLUTIONS_ONLY.format(rewrites=rewrites))
    samples = rng.uniform(-1, 1, (64, 64)).astype(np.float32)
    done = compile_model(m, "--min-sqnr", 25, "--target", target, data=samples)
    assert ("CONV_2D" in count_ops(done.output)) == bool(rewrites)


def test_latency_alone_maximizes_accuracy(within):
    target = "--target", "xnnpack-vnni"
    fastest = within(*target, "--min-sqnr", 10)[2]["placement"]["microseconds"]
    scores = []
    for limit in (1.3 * fastest, 10 * fastest):
        _, found, report = within(*target, "--max-latency", f"{limit}us")
        assert report["placement"]["microseconds"] <= limit
        assert report["budget"]["max_microseconds"] == pytest.approx(limit)
        scores.append(found)
    assert scores[1] > scores[0] + 20


def test_all_limits_hold_together(within):
    limits = "--min-sqnr 22 --max-size 90KB --max-ram 40KB --max-latency 2"
    size, found, report = within(*limits.split())
    assert found > 21 and size <= 90_000
    assert report["budget"]["peak_ram_bytes"] <= 40_000
    assert report["predicted_time"]["microseconds"] <= 2000


def test_an_impossible_latency_states_the_best(compile_model, model):
    flags = ["--effort", "fast", "--max-latency"]
    done = compile_model(model, *flags, "1us", data=images(0, 16), status=1)
    assert re.search(r"can't be met; .* a predicted [\d.]+ ms", done.stderr)
    assert "not a time" in compile_model(model, *flags, "soon", status=2).stderr


def test_a_tight_size_gives_up_the_scales_of_channels(within, compile_model, model):
    flags = ["--effort", "fast", "--scheme", "w4a8"]
    by_channel = compile_model(model, *flags, data=images(0)).output.stat().st_size
    assert within("--max-size", by_channel - 2000)[0] <= by_channel - 2000


def test_the_flags_of_a_candidate_give_it(within, new_path):
    _, _, report = within("--min-sqnr", 30, "--report", new_path(".html"))
    candidates = report["budget"]["candidates"]
    (chosen,) = (point for point in candidates if point["chosen"])
    assert chosen["flags"] == "--min-sqnr 30" and len(candidates) > 2
    for point in candidates:
        size, _, again = within(*point["flags"].split())
        assert (size, again["budget"]["sqnr_db"]) == (point["bytes"], point["sqnr_db"])
