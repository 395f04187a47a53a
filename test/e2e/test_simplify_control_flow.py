"""IF, WHILE, `--freeze` and `--unroll` under `--scheme keep`, judged by LiteRT."""

import numpy as np
import pytest
from support import Model, Runner, count_ops, run, sqnr
from support.reader import read_model

SHAPE = [2, 3]


def like(graph, tensors):
    return [graph.tensor(t.shape, t.dtype) for t in tensors]


def subgraph(model, operands, build):
    """`build(graph, *inputs)` gives the outputs."""
    graph = model.subgraph(f"graph{len(model.root.subgraphs)}")
    outputs = build(graph, *[graph.input(t.shape, t.dtype) for t in operands])
    graph.output(*outputs)
    return graph, outputs


def branch(model, graph, condition, operands, then, otherwise):
    first, outputs = subgraph(model, operands, then)
    second, _ = subgraph(model, operands, otherwise)
    results = like(graph, outputs)
    callees = {"then_subgraph_index": first, "else_subgraph_index": second}
    graph.op("IF", [condition, *operands], results=results, **callees)
    return results


def loop(model, graph, trips, operands, step):
    """`step(graph, counter, *operands)` gives the next operands."""

    def condition(g, counter, limit, *_):
        return [g.op("LESS", [counter, limit], [], bool)]

    def body(g, counter, limit, *carried):
        return [g.op("ADD", [counter, 1], []), limit, *step(g, counter, *carried)]

    operands = [graph.const(0), trips, *operands]
    callees = {
        "cond_subgraph_index": subgraph(model, operands, condition)[0],
        "body_subgraph_index": subgraph(model, operands, body)[0],
    }
    results = like(graph, operands)
    graph.op("WHILE", operands, results=results, **callees)
    return results[2:]


def unary(name):
    return lambda g, x: [g.op(name, [x], x.shape)]


def handle(graph):
    return graph.op("VAR_HANDLE", [], [], "RESOURCE", shared_name="state")


def start_state(model):
    init = model.subgraph("init")
    init.op("ASSIGN_VARIABLE", [handle(init), np.ones(SHAPE)], results=0)
    model.op("CALL_ONCE", [], results=0, init_subgraph_index=init)


@pytest.fixture
def keep(compile_model):
    return lambda model, *flags, **keywords: compile_model(
        model, "--scheme", "keep", *flags, **keywords
    )


def assert_same(model, simplified, *inputs):
    expected = run(model, *inputs, xnnpack=False)
    assert sqnr(expected, run(simplified, *inputs, xnnpack=False)) > 100


def test_constant_reaches_a_branch_through_a_loop(keep, rng):
    def step(g, _, x, flag):
        return [*branch(m, g, flag, [x], unary("TANH"), unary("SIN")), flag]

    m = Model()
    x, trips = m.input(SHAPE), m.input([], np.int32)
    flag = m.op("GREATER", [[[2]], 1], dtype=bool)
    m.output(loop(m, m, trips, [x, flag], step)[0])
    simplified = keep(m).output
    assert count_ops(simplified) == {"WHILE": 1, "LESS": 1, "ADD": 1, "TANH": 1}
    assert_same(m, simplified, rng.normal(size=SHAPE), 3)


def test_unused_branch_stays_only_for_its_effects(keep, rng):
    def write(g, x):
        g.op("ASSIGN_VARIABLE", [handle(g), x], results=0)
        return unary("SIN")(g, x)

    def nested(g, x):
        return loop(m, g, g.const(2), [x], lambda inner, _, y: write(inner, y))

    m = Model()
    start_state(m)
    x, flag = m.input(SHAPE), m.input([1], bool)
    branch(m, m, flag, [x], unary("TANH"), unary("COS"))
    branch(m, m, flag, [x], nested, unary("EXP"))
    m.output(m.op("READ_VARIABLE", [handle(m)], SHAPE, np.float32))
    simplified = keep(m).output
    assert count_ops(simplified)["IF"] == 1
    assert "TANH" not in count_ops(simplified)
    assert_same(m, simplified, rng.normal(size=SHAPE), [True])


def test_inlining_sharpens_the_signature(keep):
    def tiled(g, x):
        return [g.op("TILE", [x, [2, 1]], [-1, 3])]

    m = Model()
    x = m.input(SHAPE)
    (y,) = branch(m, m, m.const(True), [x], tiled, unary("SIN"))
    y.table.shapeSignature = [-1, 3]
    z = m.op("TANH", [y], [-1, 3])
    m.output(z)
    m.signature("serve", {"x": x}, {"z": z})
    runner = Runner(keep(m).output).interpreter.get_signature_runner("serve")
    assert list(runner.get_output_details()["z"]["shape_signature"]) == [4, 3]


@pytest.mark.parametrize("marked", [True, False], ids=["dynamic", "undeclared"])
def test_shape_that_grows_in_a_loop_is_not_folded(keep, marked):
    def step(g, _, x):
        if marked:
            x.table.shapeSignature = [-1]
        size = g.op("SHAPE", [x], [1], np.int32, out_type="INT32")
        return [g.op("CONCATENATION", [x, size], [-1] if marked else [2])]

    m = Model()
    (y,) = loop(m, m, m.const(3), [m.input([1], np.int32)], step)
    y.table.shapeSignature = [-1] if marked else None
    m.output(y)
    for flags in [], ["--unroll"]:
        assert run(keep(m, *flags).output, [7])[0].tolist() == [7, 1, 2, 3]


def test_results_that_become_one_tensor_stay_apart(keep, rng):
    def twice(g, x, _):
        return [g.op("SIN", [x]), g.op("SIN", [x])]

    def shift(g, _, x, y):
        return [g.op("SIN", [y]), g.op("MUL", [x, 1.0])]

    m = Model()
    x, flag = m.input(SHAPE), m.input([], bool)
    pair = branch(m, m, flag, [x, x], twice, twice)
    m.output(*loop(m, m, m.const(3), pair, shift))
    assert_same(m, keep(m).output, rng.normal(size=SHAPE), True)


def recurrent_model(rng, trips):
    def step(g, _, x, weights):
        y = g.op("FULLY_CONNECTED", [x, weights, None], [1, 64])
        return [g.op("TANH", [g.op("MUL", [y, 0.1])]), weights]

    m = Model()
    x = m.input([1, 64], name="x")
    count = m.input([], np.int32, name="steps") if trips is None else m.const(trips)
    m.output(loop(m, m, count, [x, m.const(rng.normal(size=[64, 64]))], step)[0])
    return m


def test_frozen_loop_unrolls_with_one_copy_of_its_weights(keep, rng):
    m, x = recurrent_model(rng, None), rng.normal(size=[1, 64])
    simplified = keep(m, "--freeze", "steps=5", "--unroll").output
    assert count_ops(simplified) == {"FULLY_CONNECTED": 5, "TANH": 5}
    assert simplified.stat().st_size < 64 * 64 * 4 + 4000
    assert sqnr(run(m, x, 5), run(simplified, x)) > 100


def test_loop_that_never_runs_goes(keep, rng):
    m = recurrent_model(rng, 0)
    simplified = keep(m).output
    assert len(read_model(simplified).subgraphs) == 1
    assert_same(m, simplified, rng.normal(size=[1, 64]))


@pytest.mark.parametrize(
    ("trips", "reason"), [(None, "--freeze"), (5000, "more than 4096 times")]
)
def test_loop_that_stays_rolled_says_why(keep, rng, trips, reason):
    done = keep(recurrent_model(rng, trips), "--unroll")
    assert count_ops(done.output)["WHILE"] == 1
    assert reason in done.stderr


def test_frozen_input_leaves_the_signature(keep, rng):
    m = Model()
    flag, x = m.input([1], bool, name="serving_training:0"), m.input(SHAPE)
    (y,) = branch(m, m, flag, [x], unary("TANH"), unary("SIN"))
    m.output(y)
    m.signature("serve", {"training": flag, "x": x}, {"y": y})
    sample = rng.normal(size=SHAPE)
    result = Runner(keep(m, "--freeze", "training=false").output).signature(
        "serve", x=sample
    )
    np.testing.assert_allclose(result["y"], np.sin(sample), atol=1e-6)
    assert "'training', 'x'" in keep(m, "--freeze", "mode=1", status=1).stderr


def test_recursion_is_refused(keep):
    m = Model()
    x, flag = m.input(SHAPE), m.input([], bool)
    callees = {"then_subgraph_index": 1, "else_subgraph_index": 1}

    def again(g, x):
        return [g.op("IF", [True, x], SHAPE, **callees)]

    subgraph(m, [x], again)
    m.output(m.op("IF", [flag, x], SHAPE, np.float32, **callees))
    assert "calls itself" in keep(m, status=1).stderr


class RandomModel:
    """Graphs of [2, 3] values, whose conditions and trip counts may be constants, inputs or counters."""

    def __init__(self, seed, has_state=True):
        self.rng, self.model = np.random.default_rng(seed), Model()
        self.steps = [self.arithmetic, self.arithmetic, self.layer, self.detour]
        if has_state:
            start_state(self.model)
            self.steps.append(self.state)
        m = self.model
        values, counts = [m.input(SHAPE), m.input(SHAPE)], [m.input([], np.int32)]
        m.output(*dict.fromkeys(self.grow(m, values, counts, depth=3, outputs=3)))

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def count(self, g, counts):
        return self.pick([*counts, g.const(int(self.rng.integers(3)))])

    def grow(self, g, values, counts, depth, outputs):
        values = [*values, g.const(self.rng.normal(size=SHAPE))]
        for _ in range(self.rng.integers(1, 6)):
            if depth and self.rng.random() < 0.4:
                call = self.pick([self.branch, self.loop])
                values += call(g, values, counts, depth - 1)
            else:
                values.append(
                    self.pick(self.steps)(g, self.pick(values), self.pick(values))
                )
        return [self.pick(values[-4:]) for _ in range(outputs)]

    def arithmetic(self, g, x, y):
        name = self.pick(["ADD", "SUB", "MUL", "MAXIMUM"])
        y = self.pick([y, y, 0.0, 1.0, self.rng.normal(size=3)])
        result = g.op(name, [x, y], SHAPE)
        return g.op(self.pick(["TANH", "RELU6", "NEG", "SIN"]), [result], SHAPE)

    def layer(self, g, x, _):
        weights = self.rng.normal(size=[3, 3]) / 2
        return g.op("FULLY_CONNECTED", [x, weights, None], SHAPE)

    def detour(self, g, x, y):
        name = self.pick(["TRANSPOSE", "RESHAPE"])
        there, back = ([1, 0], [1, 0]) if name == "TRANSPOSE" else ([3, 2], SHAPE)
        x, y = (g.op(name, [z, there], [3, 2]) for z in (x, y))
        x = self.pick([x, g.op("ADD", [x, y], [3, 2])])
        return g.op(name, [x, back], SHAPE)

    def state(self, g, x, _):
        old = g.op("READ_VARIABLE", [handle(g)], SHAPE, np.float32)
        if self.rng.random() < 0.5:
            g.op("ASSIGN_VARIABLE", [handle(g), x], results=0)
        return old

    def branch(self, g, values, counts, depth):
        def side(inner, count, *inputs):
            return self.fresh(inner, self.grow(inner, inputs, [count], depth, 2))

        condition = g.op("GREATER", [self.count(g, counts), 0], [], bool)
        operands = [self.count(g, counts), self.pick(values), self.pick(values)]
        return branch(self.model, g, condition, operands, side, side)

    def loop(self, g, values, counts, depth):
        def step(inner, counter, count, x, y):
            grown = self.grow(inner, [x, y], [counter, count], depth, 2)
            new_x, new_y = self.fresh(inner, grown)
            return [count, new_x, self.pick([new_y, y])]

        operands = [self.count(g, counts), self.pick(values), self.pick(values)]
        return loop(self.model, g, self.count(g, counts), operands, step)[1:]

    def fresh(self, g, values):
        """Converters give each output of a subgraph its own tensor, and simplification need not."""
        return [g.op("ADD", [value, 0.0], SHAPE) for value in values]


@pytest.mark.parametrize("seed", range(40))
def test_random_nested_control_flow(keep, opt, rng, seed):
    # XNNPACK gets some orders of reads and writes of a variable wrong, simplified or not.
    has_state = seed % 4 < 2
    model = RandomModel(seed, has_state).model
    path = keep(model, *(["--unroll"] if seed % 2 else [])).output
    # LiteRT would overwrite live tensors in some of the originals.
    before = Runner(opt(model, "--tfl-guard-in-place-ops"), xnnpack=False)
    afterwards = [Runner(path, xnnpack) for xnnpack in {False, not has_state}]
    for count in 2, 0, 1:
        inputs = rng.normal(size=SHAPE), rng.normal(size=SHAPE), count
        expected = before(*inputs)
        for after in afterwards:
            np.testing.assert_allclose(after(*inputs), expected, rtol=1e-3, atol=1e-4)
