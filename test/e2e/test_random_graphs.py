"""Random models through every scheme and target.

A quick slice by default. LITEFIT_SEEDS=0:5000 runs others.
"""

import os

import numpy as np
import pytest
from support import Runner
from support.agreement import find_disagreements
from support.random_graph import as_samples, random_graph
from support.tools import ROOT

SEEDS = range(*map(int, os.environ.get("LITEFIT_SEEDS", "0:64").split(":")))
SCHEMES = ["int8", "int16x8", "w4a8", "dynamic", "w8", "w4", "fp16", "keep"]
TARGETS = sorted(path.stem for path in (ROOT / "targets").glob("*.toml"))


def draw_flags(seed):
    rng = np.random.default_rng(seed)
    scheme = "int8" if rng.random() < 0.3 else rng.choice(SCHEMES)
    flags = ["--scheme", scheme, "--effort", rng.choice(["fast", "full"])]
    if rng.random() < 0.5:
        flags += ["--target", rng.choice(TARGETS)]
    if scheme in ("int8", "int16x8") and rng.random() < 0.3:
        io_type = "int16" if scheme == "int16x8" else rng.choice(["int8", "uint8"])
        flags += ["--io-type", io_type]
    return list(map(str, flags))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(compile_model, seed):
    (model, runs), flags = random_graph(seed), draw_flags(seed)
    output = compile_model(model, *flags, data=as_samples(runs)).output
    problems = list(find_disagreements(output, runs[:2]))
    assert not problems, f"{problems} with {flags}"

    before, after = (Runner(each, xnnpack=False)(*runs[0]) for each in (model, output))
    for expected, actual in zip(before, after, strict=True):
        assert actual.ndim == expected.ndim
        if "keep" in flags:
            np.testing.assert_allclose(actual * 1.0, expected * 1.0, 1e-3, 1e-3)
