"""Real models give the same results after `--scheme keep`, and don't grow."""

import numpy as np
import pytest
from support import Runner, random_inputs, shared_folder, sqnr

PATTERNS = "corpus/zoo/*.tflite", "corpus/tasks/*/model.tflite", "cases/*/model.tflite"
MODELS = [
    str(path.relative_to(shared_folder()))
    for pattern in PATTERNS
    for path in sorted(shared_folder().glob(pattern))
]


def results(model, inputs):
    """Of two runs, so that state counts, and then of each signature."""
    runner = Runner(model, xnnpack=False)
    outputs = runner(*inputs) + runner(*inputs)
    for key in sorted(runner.interpreter.get_signature_list()):
        details = runner.interpreter.get_signature_runner(key).get_input_details()
        ones = {name: np.ones(d["shape"], d["dtype"]) for name, d in details.items()}
        named = runner.signature(key, **ones)
        outputs += [named[name] for name in sorted(named)]
    return outputs


@pytest.mark.parametrize("name", MODELS or ["no corpus"])
def test_results_are_kept(shared, compile_model, name):
    model = shared / name
    simplified = compile_model(model, "--scheme", "keep").output
    assert simplified.stat().st_size < 1.05 * model.stat().st_size + 4096
    try:
        inputs = random_inputs(model)
        expected = results(model, inputs)
    except (RuntimeError, ValueError) as error:
        pytest.skip(f"LiteRT doesn't run the original: {str(error)[:60]}")
    for before, after in zip(expected, results(simplified, inputs), strict=True):
        if before.dtype.kind == "f" and np.isfinite(before).all():
            assert sqnr(before, after) > 80
        else:
            np.testing.assert_array_equal(after, before)
