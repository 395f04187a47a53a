"""The cost model's form: which ops share a formula, its terms, and ops to fit it on.

Terms and conditions are expressions of the target file's language. Several
terms say the same thing for different register tiles; the fit keeps those that
suit the machine.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from random import Random

from . import ops
from .graph import Op

KINDS = ("float32", "int8", "int16")
WEIGHTED_KINDS = (*KINDS, "hybrid")


class Sizes(Random):
    """Draws sizes over the range that networks for phones and microcontrollers span."""

    def __init__(self, seed: str, share: float, scale: float) -> None:
        """`share` is how large to go, from 0 to 1; `scale` shrinks the whole range."""
        super().__init__(seed)
        self.share, self.scale = share, scale

    def between(self, low: float, high: float) -> int:
        return round(math.exp(self.uniform(math.log(low), math.log(high))))

    def channels(self, high: int = 384) -> int:
        count = self.between(8, high)
        return count if self.random() < 0.2 else count // 8 * 8

    def image(self, channels: int | None = None, work: float = 0) -> list[int]:
        """A square feature map; `work` counts the multiply-adds of each pixel."""
        channels = channels or self.channels(192)
        most = self.scale * min(5e5 / channels, 2.5e7 / max(work, 1), 160**2)
        side = max(2, round(math.sqrt(most / 200 ** (1 - self.share))))
        return [1, side, side, channels]


Sampler = Callable[[str, Sizes], Op]


@dataclass(frozen=True)
class Family:
    """Ops that share a row of the cost table. With no names, it is the last resort."""

    names: tuple[str, ...]
    terms: tuple[str, ...]
    sample: Sampler
    count: int
    when: str | None = None
    kinds: tuple[str, ...] = KINDS


_SPILL = "max(sum(activations.bytes) - 1e6, 0)"
_STREAM = ("1", "output.size", _SPILL)
_ROWS = (*_STREAM, "output.rows")
_TAPS = "weights.height * weights.width"
_PRODUCT = (
    "1",
    "macs",
    "macs * roundup(output.channels, 16) / output.channels",
    "macs * roundup(output.channels, 32) / output.channels",
    "macs * roundup(output.channels, 16) / output.channels * roundup(input.channels, 8) / input.channels",
    "output.rows * roundup(output.channels, 16)",
    "input.size",
    "weights.size",
    _SPILL,
)
_DEPTHWISE = (
    *_ROWS,
    "macs",
    "macs * roundup(output.channels, 16) / output.channels",
    "macs * roundup(output.channels, 32) / output.channels",
    "output.rows * roundup(output.channels, 16)",
    "input.size",
)


def _pointwise(kind: str, sizes: Sizes) -> Op:
    before, after = sizes.channels(512), sizes.channels(512)
    shape = sizes.image(max(before, after), before * after)
    return ops.conv(kind, [*shape[:3], before], after)


def _conv(kind: str, sizes: Sizes, stem: bool = False) -> Op:
    before = sizes.choice([1, 3, 3]) if stem else sizes.channels(128)
    after = sizes.channels(48 if stem else 128)
    side = sizes.choice([3, 3, 5, 7] if stem else [2, 3, 3, 3])
    stride = sizes.choice([1, 2, 2] if stem else [1, 1, 2])
    height = stride * sizes.image(max(before, after), before * after * side**2)[1]
    return ops.conv(
        kind, [1, height, height, before], after, (side, side), (stride, stride)
    )


def _depthwise(
    kind: str, sizes: Sizes, side: int = 3, dilation: int = 1, multiplier: int = 1
) -> Op:
    stride = sizes.choice([1, 1, 2]) if dilation == 1 else 1
    shape = sizes.image(sizes.channels(512 // multiplier**2))
    return ops.depthwise(
        kind, shape, multiplier, (side, side), (stride, stride), "SAME", dilation
    )


def _transpose_conv(kind: str, sizes: Sizes) -> Op:
    before, after, side = (
        sizes.channels(96),
        sizes.between(1, 64),
        sizes.choice([2, 3, 4]),
    )
    shape = sizes.image(before, 4 * before * after * side**2)
    return ops.transpose_conv(kind, shape, after, (side, side), (2, 2))


def _fully_connected(kind: str, sizes: Sizes, rows: int = 0) -> Op:
    before, after = sizes.channels(1024), sizes.channels(1024)
    rows = rows or min(sizes.image(before, before * after)[1] ** 2, 512)
    return ops.fully_connected(kind, [rows, before], after)


def _batch_matmul(kind: str, sizes: Sizes) -> Op:
    batch, depth, columns = (
        sizes.between(1, 8),
        sizes.channels(128),
        sizes.channels(128),
    )
    rows = min(sizes.image(batch * depth, batch * depth * columns)[1] ** 2, 128)
    return ops.batch_matmul(kind, [batch, rows, depth], columns, sizes.random() < 0.5)


def _lstm(kind: str, sizes: Sizes) -> Op:
    width, cells = sizes.channels(256), sizes.channels(256)
    return ops.lstm(kind, [1, sizes.between(1, 32), width], cells)


def _pool(name: str, kind: str, sizes: Sizes) -> Op:
    shape = sizes.image()
    whole = min(shape[1], 32)
    side, stride = sizes.choice(
        [(2, 2), (2, 2), (3, 2), (3, 1), (5, 1), (whole, whole)]
    )
    return ops.pool(
        name,
        kind,
        shape,
        (side, side),
        (stride, stride),
        "VALID" if side == stride else "SAME",
    )


def _unary(name: str, kind: str, sizes: Sizes) -> Op:
    return ops.unary(name, kind, sizes.image())


def _binary(
    name: str, other: Callable[[list[int]], list[int]], kind: str, sizes: Sizes
) -> Op:
    shape = sizes.image()
    return ops.binary(name, kind, shape, other(shape), stored=name == "PRELU")


def _reduce(name: str, axes: list[int], kind: str, sizes: Sizes) -> Op:
    shape = sizes.image()
    if axes == [2]:
        shape = [1, min(shape[1] * shape[2], 2048), shape[3]]
    return ops.reduce(name, kind, shape, axes)


def _join_or_split(name: str, axis: int, kind: str, sizes: Sizes) -> Op:
    shape = sizes.image(sizes.between(2, 96))
    return ops.join_or_split(name, kind, shape, axis, sizes.choice([2, 2, 3, 4]))


def _pad(name: str, kind: str, sizes: Sizes) -> Op:
    shape = sizes.image(sizes.choice([3, sizes.channels(96), sizes.channels(96)]))
    return ops.pad(
        name, kind, shape, sizes.choice([[0, 1, 1, 0], [0, 0, 0, shape[3] // 2]])
    )


def _slice(name: str, axis: int, kind: str, sizes: Sizes) -> Op:
    shape = sizes.image(sizes.between(4, 128))
    part = [side // 2 if i == axis else side for i, side in enumerate(shape)]
    return (
        ops.corner(kind, shape, part)
        if name == "SLICE"
        else ops.strided_slice(kind, shape, part, [1] * 4)
    )


def _resize(name: str, kind: str, sizes: Sizes) -> Op:
    shape, factor = sizes.image(sizes.channels(128)), sizes.choice([2, 2, 4])
    side = max(2, shape[1] // factor)
    return ops.resize(
        name, kind, [1, side, side, shape[3]], (side * factor, side * factor)
    )


def _transpose(orders: list[list[int]], kind: str, sizes: Sizes) -> Op:
    return ops.transpose(kind, sizes.image(sizes.between(3, 128)), sizes.choice(orders))


def _reshape(kind: str, sizes: Sizes) -> Op:
    shape = sizes.image()
    return ops.reshape(kind, shape, [1, shape[1] * shape[2], shape[3]])


def _miscellany(kind: str, sizes: Sizes) -> Op:
    makers: list[Callable[[str, Sizes], Op]] = [
        _fully_connected,
        partial(_unary, "LEAKY_RELU"),
        partial(_pad, "PAD"),
    ]
    return sizes.choice(makers)(kind, sizes)


def _products() -> Iterator[Family]:
    weighted = partial(Family, kinds=WEIGHTED_KINDS)
    conv, depthwise, dense = ("CONV_2D",), ("DEPTHWISE_CONV_2D",), ("FULLY_CONNECTED",)
    windowed = (*_PRODUCT, f"output.rows * {_TAPS}", "macs / output.channels")
    yield weighted(conv, _PRODUCT, _pointwise, 48, f"{_TAPS} == 1")
    yield weighted(conv, windowed, partial(_conv, stem=True), 24, "input.channels < 8")
    yield weighted(conv, windowed, _conv, 28)
    yield weighted(
        depthwise,
        _DEPTHWISE,
        partial(_depthwise, multiplier=2),
        8,
        "output.channels > input.channels",
    )
    yield weighted(
        depthwise,
        _DEPTHWISE,
        partial(_depthwise, dilation=2),
        12,
        "dilation_h_factor > 1",
    )
    yield weighted(depthwise, _DEPTHWISE, _depthwise, 32, f"{_TAPS} <= 9")
    yield weighted(depthwise, _DEPTHWISE, partial(_depthwise, side=5), 12)
    yield Family(("TRANSPOSE_CONV",), (*_PRODUCT, "output.rows"), _transpose_conv, 16)
    vector = ("1", "weights.size", "output.size", "max(weights.bytes - 1e6, 0)")
    yield weighted(
        dense, vector, partial(_fully_connected, rows=1), 16, "output.rows == 1"
    )
    yield weighted(dense, _PRODUCT, _fully_connected, 24)
    matmul = (*(term for term in _PRODUCT if "weights" not in term), "operands[1].size")
    yield Family(("BATCH_MATMUL",), matmul, _batch_matmul, 20)
    yield Family(
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", "LSTM"),
        ("1", "macs", "output.size", "output.rows"),
        _lstm,
        16,
        kinds=("float32", "int8", "hybrid"),
    )


def _elementwise() -> Iterator[Family]:
    for names in (
        "ABS", "NEG", "SQUARE", "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1", "LEAKY_RELU", "HARD_SWISH",
        "LOGISTIC", "TANH", "ELU", "GELU", "EXP", "LOG", "SIN COS", "SQRT", "RSQRT", "FLOOR CEIL ROUND",
    ):  # fmt: skip
        group = tuple(names.split())
        yield Family(group, _STREAM[:2], partial(_unary, group[0]), 4)
    for name in ("SOFTMAX", "LOG_SOFTMAX", "L2_NORMALIZATION"):
        yield Family((name,), _ROWS, partial(_unary, name), 8)
    for names in (
        "ADD",
        "SUB",
        "MUL",
        "DIV",
        "MAXIMUM MINIMUM",
        "SQUARED_DIFFERENCE",
        "PRELU",
    ):
        group = tuple(names.split())
        sample = partial(_binary, group[0])
        yield Family(
            group, _STREAM, partial(sample, list), 6, "min(inputs.size) == output.size"
        )
        yield Family(
            group, _STREAM, partial(sample, lambda _: [1]), 4, "min(inputs.size) == 1"
        )
        yield Family(
            group,
            _ROWS,
            partial(sample, lambda s: [*s[:3], 1]),
            5,
            "min(inputs.channels) == 1",
        )
        yield Family(group, _ROWS, partial(sample, lambda s: s[3:]), 7)


def _conversions() -> Iterator[Family]:
    quantize, integers = ("QUANTIZE",), KINDS[1:]
    yield Family(
        quantize,
        _STREAM,
        lambda k, s: ops.convert(k, k.replace("float32", "int8"), s.image()),
        8,
    )
    yield Family(
        ("DEQUANTIZE",),
        _STREAM,
        lambda k, s: ops.convert(k, "float32", s.image()),
        8,
        kinds=integers,
    )


def _reductions() -> Iterator[Family]:
    window = "filter_height * filter_width"
    pooling = (
        *_ROWS,
        f"output.size * {window}",
        f"output.rows * {window}",
        "input.size",
    )
    for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D"):
        yield Family((name,), pooling, partial(_pool, name), 16)
    reading = ("1", "input.size", "input.rows", "output.size")
    for group in (("MEAN",), ("SUM",), ("REDUCE_MAX", "REDUCE_MIN")):
        sample = partial(_reduce, group[0])
        yield Family(
            group,
            reading,
            partial(sample, [2]),
            7,
            "input.shape[operands[1].values] == [input.channels]",
        )
        yield Family(group, reading, partial(sample, [1, 2]), 7)
    yield Family(
        ("ARG_MAX", "ARG_MIN"), reading[:3], lambda k, s: ops.arg_max(k, s.image()), 6
    )


def _movement() -> Iterator[Family]:
    copying = ("1", "sum(outputs.size)", _SPILL)
    by_rows = (*copying, "sum(activations.rows)")
    cuts_rows = "min(activations.channels) < max(activations.channels)"
    for name, sample in (
        *(
            (name, _join_or_split)
            for name in ("CONCATENATION", "SPLIT", "SPLIT_V", "PACK", "UNPACK")
        ),
        *((name, _slice) for name in ("SLICE", "STRIDED_SLICE")),
    ):
        yield Family(
            (name,),
            by_rows,
            partial(sample, name, 4 if "PACK" in name else 3),
            7,
            cuts_rows,
        )
        yield Family((name,), by_rows, partial(sample, name, 1), 5)
    yield Family(("PAD", "PADV2"), _ROWS, partial(_pad, "PAD"), 12)
    yield Family(("MIRROR_PAD",), _ROWS, partial(_pad, "MIRROR_PAD"), 5)
    for name in ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"):
        yield Family((name,), _ROWS, partial(_resize, name), 10)
    keeps_rows = "operands[1].values[-1] == input.rank - 1"
    yield Family(
        ("TRANSPOSE",), _ROWS, partial(_transpose, [[0, 2, 1, 3]]), 8, keeps_rows
    )
    yield Family(
        ("TRANSPOSE",),
        _STREAM,
        partial(_transpose, [[0, 3, 1, 2], [0, 2, 3, 1], [0, 1, 3, 2]]),
        10,
    )
    yield Family(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), _STREAM, _reshape, 5)
    blocks = ("DEPTH_TO_SPACE", "SPACE_TO_DEPTH")
    yield Family(
        blocks,
        _ROWS,
        lambda k, s: ops.shuffle_blocks(blocks[0], k, s.image(s.between(2, 32))),
        6,
    )
    yield Family(
        ("GATHER", "GATHER_ND", "EMBEDDING_LOOKUP"),
        _ROWS,
        lambda k, s: ops.gather(k, [256, s.channels()], s.image()[1] * 4),
        6,
    )


FAMILIES = (
    *_products(),
    *_elementwise(),
    *_conversions(),
    *_reductions(),
    *_movement(),
    Family((), ("1", "output.size", "macs"), _miscellany, 12),
)


def generate(family: Family, kind: str, index: int, scale: float) -> Op:
    """The family's op number `index`, which has the same shape in every kind."""
    share = (index + 0.5) / family.count
    return family.sample(
        kind, Sizes(f"{family.names} {family.when} {index}", share, scale)
    )
