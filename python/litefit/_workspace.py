"""Turns Python objects into the files that the native program reads."""

import io
import json
import os
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._native import LitefitError, UsageError
from ._options import StrPath, to_flags, to_list
from .results import ModelInfo, Signature, TensorInfo

Model: TypeAlias = StrPath | bytes | bytearray | memoryview
Data: TypeAlias = (
    StrPath
    | ArrayLike
    | Mapping[str, ArrayLike]
    | Iterable[Any]
    | Callable[[], Iterable[Any]]
)


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Like numpy.savez, which keeps some keys for itself."""
    with zipfile.ZipFile(path, "w") as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.save(member, np.asarray(array))


def _is_whole_input(array: Any, input: TensorInfo) -> bool:
    return array.ndim == len(input.shape) and all(
        wanted in (-1, size) for size, wanted in zip(array.shape, input.shape)
    )


def _find_signature(signatures: tuple[Signature, ...], key: str) -> Signature:
    for signature in signatures:
        if signature.key == key:
            return signature
    keys = ", ".join(repr(signature.key) for signature in signatures)
    raise LitefitError(f"the model has no signature {key!r}; it has {keys}")


def _name_arrays(item: Any, signatures: tuple[Signature, ...]) -> dict[str, Any]:
    """Takes one item of a `representative_dataset`, in any of TensorFlow's forms."""
    signature, prefix = signatures[0], ""
    if isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str):
        signature, item = _find_signature(signatures, item[0]), item[1]
        prefix = f"{signature.key}/"

    names = [input.name for input in signature.inputs]
    if len(set(names)) < len(names):
        names = [f"arr_{index}" for index in range(len(names))]
    if not isinstance(item, Mapping):
        values = item if isinstance(item, list | tuple) else [item]
        if len(values) != len(names):
            raise LitefitError(
                f"a sample has {len(values)} arrays, but the model's inputs are "
                f"{names}; give one array for each, in that order, or a dict"
            )
        item = dict(zip(names, values))

    inputs = dict(zip(names, signature.inputs))
    arrays = {}
    for name, value in item.items():
        array = np.asarray(value)
        # Without an axis that counts samples, a dynamic one would be taken for it.
        is_whole = name in inputs and _is_whole_input(array, inputs[name])
        arrays[prefix + name] = array[None] if is_whole else array
    return arrays


class Workspace:
    """A temporary folder for one call's files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add_model(self, model: Model, name: str = "model") -> str:
        if isinstance(model, bytes | bytearray | memoryview):
            path = self.folder / f"{name}.tflite"
            path.write_bytes(model)
            return str(path)
        if not _is_path(model):
            raise UsageError(
                f"a model is the path or the bytes of a .tflite, not {type(model)}"
            )
        text = os.fspath(model)
        return f"./{text}" if text.startswith("-") else text

    def add_options(
        self, model: str, data: Data | None, options: Mapping[str, Any]
    ) -> list[str]:
        """Returns the flags."""
        options = dict(options)
        if data is not None:
            options["data"] = self._add_data(model, data)
        if (labels := options.get("labels")) is not None and not _is_path(labels):
            options["labels"] = self.folder / "labels.npy"
            np.save(options["labels"], np.asarray(labels))
        if (ranges := options.get("ranges")) is not None:
            options["ranges"] = [
                self._add_ranges(index, item)
                for index, item in enumerate(to_list(ranges))
            ]
        if (recipe := options.get("recipe")) is not None and not _is_path(recipe):
            options["recipe"] = self.folder / "recipe.json"
            options["recipe"].write_text(json.dumps(recipe))
        if isinstance(options.get("runtime_version"), float):
            raise UsageError('give runtime_version as text: 2.20 is 2.2, "2.20" is not')
        return to_flags(options)

    def _add_ranges(self, index: int, ranges: Any) -> Any:
        if _is_path(ranges):
            return ranges
        path = self.folder / f"ranges{index}.json"
        path.write_text(json.dumps(dict(ranges)))
        return path

    def _add_data(self, model: str, data: Any) -> Any:
        if _is_path(data) or (
            isinstance(data, list | tuple) and data and all(map(_is_path, data))
        ):
            return data
        path = self.folder / "data"
        if isinstance(data, Mapping):
            _save_arrays(path, data)
        elif hasattr(data, "__array__"):
            with path.open("wb") as file:
                np.save(file, np.asarray(data))
        else:
            self._add_samples(path, model, data() if callable(data) else data)
        return path

    def _add_samples(self, folder: Path, model: str, samples: Iterable[Any]) -> None:
        """A file for each, so that they needn't fit in memory or have one shape."""
        signatures = ModelInfo(self.run_for_json("inspect", model)).signatures
        folder.mkdir()
        for index, item in enumerate(samples):
            _save_arrays(folder / f"{index}.npz", _name_arrays(item, signatures))

    @contextmanager
    def stream(self, *arguments: object) -> Iterator[IO[bytes]]:
        """Runs `litefit`, and passes its messages on without this folder's name."""
        messages, prefix = io.StringIO(), f"{self.folder}/"
        try:
            with _native.stream(*arguments, messages=messages) as output:
                yield output
        except LitefitError as error:
            raise type(error)(str(error).replace(prefix, "")) from None
        sys.stderr.write(messages.getvalue().replace(prefix, ""))

    def run(self, *arguments: object) -> bytes:
        with self.stream(*arguments) as output:
            return output.read()

    def run_for_json(self, *arguments: object) -> Any:
        return json.loads(self.run(*arguments, "--json"))


@contextmanager
def workspace() -> Iterator[Workspace]:
    with tempfile.TemporaryDirectory(prefix="litefit-") as folder:
        yield Workspace(Path(folder))
