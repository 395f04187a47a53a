"""Keyword arguments, and the flags that they stand for."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

StrPath: TypeAlias = str | os.PathLike[str]

# Their items make one value. Any other list repeats its flag.
_COMMA_LISTS = {"mean", "std", "default_range"}


class SampleOptions(TypedDict, total=False):
    mean: float | Sequence[float]
    std: float | Sequence[float]
    resize: Literal["stretch", "crop"]
    channel_order: Literal["rgb", "bgr"]
    layout: Literal["auto", "nhwc", "nchw"]
    sample_rate: int
    tokenizer: StrPath
    labels: Any
    label_offset: int
    state: Literal["auto", "reset", "carry"]
    threads: int


class CalibrateOptions(SampleOptions, total=False):
    freeze: Mapping[str, Any]
    unroll: bool


class CompileOptions(CalibrateOptions, total=False):
    scheme: Literal["int8", "int16x8", "w4a8", "dynamic", "w8", "w4", "fp16", "keep"]
    effort: Literal["fast", "full", "max"]
    integer_only: bool
    io_type: Literal["float32", "int8", "uint8", "int16"]
    per_tensor: bool
    block_size: int
    ranges: Any
    default_range: tuple[float, float]
    calibration: str
    disable: str | Sequence[str]
    allow_poor_accuracy: bool
    print_ir_after: str | Sequence[str]
    timing: bool
    recipe: StrPath | Sequence[Mapping[str, Any]]
    save_recipe: StrPath
    runtime_version: str
    min_sqnr: float
    max_drop: float
    max_size: int | str
    max_ram: int | str
    max_latency: float | str
    target: StrPath | Sequence[StrPath]
    pin: Mapping[str, str]
    split: StrPath
    report: StrPath | Sequence[StrPath]


class CompareOptions(SampleOptions, total=False):
    min_sqnr: float
    report: StrPath | Sequence[StrPath]


def to_list(value: Any) -> list[Any]:
    """The items of a list or an array, or else `value` as the only one."""
    if hasattr(value, "ravel"):
        return list(value.ravel().tolist())
    if isinstance(value, Iterable) and not isinstance(value, str | Mapping):
        return list(value)
    return [value]


def _to_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def _join(values: Any) -> str:
    return ",".join(map(_to_text, to_list(values)))


def to_flags(options: Mapping[str, Any]) -> list[str]:
    """The compiler judges the names and the values, so every flag has a keyword."""
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is None or value is False:
            continue
        if value is True:
            flags.append(flag)
        elif name in _COMMA_LISTS:
            flags.append(f"{flag}={_join(value)}")
        elif isinstance(value, Mapping):
            flags += [f"{flag}={key}={_join(item)}" for key, item in value.items()]
        else:
            flags += [f"{flag}={_to_text(item)}" for item in to_list(value)]
    return flags
