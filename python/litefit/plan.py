"""Runs the stages that `litefit compile --split` wrote, one after another."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _litert
from ._native import LitefitError
from ._options import StrPath

_FORMAT = {"format": "litefit-plan", "version": 1}
_KEYS = {
    "inputs": ("name", "tensor"),
    "outputs": ("name", "tensor"),
    "stages": ("model", "device", "inputs", "outputs"),
}


def _check_keys(route: Mapping[str, Any], file: Path) -> None:
    for part, keys in _KEYS.items():
        items = route.get(part)
        if not isinstance(items, list) or not all(
            isinstance(item, dict) and item.keys() >= set(keys) for item in items
        ):
            raise LitefitError(
                f"{file}: each of the plan's {part} needs {', '.join(keys)}; "
                "write it again with `litefit compile --split`"
            )


class Plan:
    """The stages of a split model, loaded in LiteRT.

    `path` is the folder or its plan.json. `delegates` maps a device's name to the LiteRT
    delegate for its stages. Stages for "xnnpack" get XNNPACK, and the rest run on the
    built-in kernels.
    """

    def __init__(
        self, path: StrPath, delegates: Mapping[str, Any] | None = None
    ) -> None:
        file = Path(path, "plan.json") if Path(path).is_dir() else Path(path)
        try:
            plan = json.loads(file.read_bytes())
        except (OSError, ValueError) as error:
            raise LitefitError(f"{file}: can't read the plan: {error}") from None
        if not isinstance(plan, dict) or {k: plan.get(k) for k in _FORMAT} != _FORMAT:
            raise LitefitError(
                f"{file}: not a plan of version {_FORMAT['version']}; "
                "write it again with `litefit compile --split`"
            )

        self._routes = {None: plan, **plan.get("signatures", {})}
        for route in self._routes.values():
            _check_keys(route, file)
        devices = {
            stage["model"]: stage["device"]
            for route in self._routes.values()
            for stage in route["stages"]
        }
        delegates = delegates or {}
        self._interpreters = {
            model: _litert.load(
                file.parent / model,
                xnnpack=device == "xnnpack",
                delegates=[delegates[device]] if device in delegates else [],
            )
            for model, device in devices.items()
        }

    def run(
        self, inputs: Mapping[str, ArrayLike] | ArrayLike, signature: str | None = None
    ) -> dict[str, NDArray[Any]]:
        """Takes and returns what the whole model does. A single input needs no name."""
        if signature not in self._routes:
            keys = [key for key in self._routes if key is not None]
            raise LitefitError(f"the plan has no signature {signature!r}, only {keys}")
        route = self._routes[signature]
        names = [item["name"] for item in route["inputs"]]
        if not isinstance(inputs, Mapping):
            inputs = dict.fromkeys(names[:1], inputs)
        if set(inputs) != set(names):
            raise LitefitError(f"the plan's inputs are {names}, not {list(inputs)}")

        tensors = {i["tensor"]: np.asarray(inputs[i["name"]]) for i in route["inputs"]}
        for stage in route["stages"]:
            results = _litert.invoke(
                self._interpreters[stage["model"]],
                [tensors[number] for number in stage["inputs"]],
            )
            tensors.update(zip(stage["outputs"], results, strict=True))
        return {item["name"]: tensors[item["tensor"]] for item in route["outputs"]}
