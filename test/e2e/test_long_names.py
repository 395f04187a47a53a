"""Messages shorten a long name to one that a recipe finds; reports keep it whole."""

import json
import re

import numpy as np
from support import Model, operators

PACKAGE = "transformers.models.bert.modeling_bert"


def torch_name(layer):
    scopes = ["Model_model", "Encoder_encoder", f"Layer_{layer}", "Output_output"]
    path = "/".join(f"{PACKAGE}.Bert{scope}" for scope in scopes)
    return f"{path}/torch.nn.modules.linear.Linear_dense;1"


def layers(*kinds):
    model, rng = Model(), np.random.default_rng(0)
    x = model.input([1, 32], name="x")
    for layer, kind in enumerate(kinds):
        weights = [rng.standard_normal((32, 32)), None] * (kind == "FULLY_CONNECTED")
        x = model.op(kind, [x, *weights], name=torch_name(layer))
    model.output(x)
    return model


def test_short_name_finds_the_op_in_a_recipe(compile_model, tmp_path):
    flags = "--default-range", "-9,9", "--integer-only"
    error = compile_model(layers("TANH", "FLOOR", "TANH"), *flags, status=1).stderr
    assert PACKAGE not in error
    (shown,) = set(re.findall(r"FLOOR '(.*?)'", error))

    recipe = tmp_path / "recipe.toml"
    recipe.write_text(f"version = 1\n[[rule]]\nname = '{shown}'\nprecision = 'float32'")
    model = layers(*["FULLY_CONNECTED"] * 12)
    done = compile_model(model, "--recipe", recipe, "--default-range", "-9,9")
    assert [
        outputs[0].name.decode()
        for name, inputs, outputs in operators(done.output)
        if name == "FULLY_CONNECTED" and inputs[0].type == 0
    ] == [torch_name(1)]


def test_summary_is_short_and_report_is_whole(compile_model, rng, tmp_path):
    report = tmp_path / "report.json"
    done = compile_model(
        layers("FULLY_CONNECTED", "SIN", "FULLY_CONNECTED"),
        *("--report", report, "--target", "ethos-u55"),
        data=rng.standard_normal((32, 32), np.float32),
    )
    assert "Layer_1/" in done.stdout
    assert PACKAGE not in done.stdout + done.stderr
    whole = json.loads(report.read_text())
    assert torch_name(1) in [op["tensor"] for op in whole["fallbacks"]]
    assert [output["name"] for output in whole["outputs"]] == [torch_name(2)]


def test_damaged_tensor_is_named_briefly(compile_model):
    model = layers("TANH")
    model.table.tensors[-1].shape = [-3]
    error = compile_model(model, "--scheme", "keep", status=1).stderr
    assert "Layer_0/" in error
    assert PACKAGE not in error


def test_a_saved_recipe_is_read_however_many_dots_a_name_has(compile_model, new_path):
    """An op that all blocks of a PyTorch model share has the path of each in its name."""
    name = ";".join(f"torch.nn.modules.linear.Linear_{n}" for n in range(300))
    model, recipe = Model(), new_path(".toml")
    operands = [model.input([1, 64]), np.eye(64, dtype=np.float32), None]
    model.output(model.op("FULLY_CONNECTED", operands, name=name))
    first = compile_model(model, "--scheme", "w8", "--save-recipe", recipe)
    assert name in recipe.read_text()
    second = compile_model(model, "--recipe", recipe)
    assert second.output.read_bytes() == first.output.read_bytes()
