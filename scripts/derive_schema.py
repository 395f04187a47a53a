#!/usr/bin/env python3
"""Prints the .tflite wire format, as the installed ai-edge-litert package reads and writes it.

python scripts/derive_schema.py > lib/Flatbuffer/Schema.fbs
"""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from ai_edge_litert import schema_py_generated

HEADER = """\
// The .tflite wire format. Written by scripts/derive_schema.py; do not edit.

namespace litefit.schema;
file_identifier "TFL3";

// Marks a field that holds the indices of subgraphs.
attribute "subgraph";
"""

# Python's accessors return bare integers, so they don't say which enum a field holds.
ENUM_FIELDS = {
    "ActivationFunctionType": r".*\.fused_activation_function",
    "CombinerType": r".*\.combiner",
    "CustomOptionsFormat": r".*\.(custom_options|composite_attributes)_format",
    "DimensionType": r"DimensionMetadata\.format",
    "FullyConnectedOptionsWeightsFormat": r".*\.weights_format",
    "LSHProjectionType": r"LSHProjectionOptions\.type",
    "LSTMKernelType": r".*\.kernel_type",
    "MirrorPadMode": r"MirrorPadOptions\.mode",
    "Padding": r"(?!Stablehlo).*\.padding",
    "ReduceWindowFunction": r".*\.reduce_function",
    "RngAlgorithm": r".*\.algorithm",
    "StablehloComparisonDirection": r".*\.comparison_direction",
    "StablehloComparisonType": r".*\.compare_type",
    "TensorType": r"(Tensor|VariantSubType)\.type|.*[._](bias_type|data_type|output_type|out_type|dtype)",
    "BuiltinOperator": r"OperatorCode\.builtin_code",
}
SUBGRAPH_FIELDS = r".*Options\.(.*subgraph(_index|_indices)?|called_computations)"


def snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()


def capture(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else ""


class Schema:
    """The generated module's source, by class and function."""

    def __init__(self, source: str) -> None:
        self.code: dict[str, str] = {}
        self.constants: dict[str, dict[str, int]] = {}
        self.enum_types: dict[str, str] = {}
        for node in ast.parse(source).body:
            if isinstance(node, ast.FunctionDef):
                self.code[node.name] = ast.unparse(node)
            elif isinstance(node, ast.ClassDef):
                self.add_class(node)

    def add_class(self, node: ast.ClassDef) -> None:
        methods = [
            member for member in node.body if isinstance(member, ast.FunctionDef)
        ]
        self.code |= {
            f"{node.name}.{method.name}": ast.unparse(method) for method in methods
        }
        if not methods:
            members = re.findall(r"(\w+) = (-?\d+)", ast.unparse(node))
            self.constants[node.name] = {name: int(value) for name, value in members}

    def tables(self) -> list[str]:
        return [
            name.removesuffix(".Init") for name in self.code if name.endswith(".Init")
        ]

    def reference_type(self, table: str, field: str) -> str:
        getter = self.code[f"{table}.{field}"]
        if "_tab.Union(" in getter:
            return capture(
                rf"(\w+)Creator\(.*\.{field}\(\)\)", self.code[f"{table}T._UnPack"]
            )
        element = (
            capture(r"obj = (\w+)\(\)", getter)
            or capture(r"_tab\.(String)\(", getter).lower()
            or capture(
                r"_tab\.Get\(flatbuffers\.number_types\.(\w+)Flags", getter
            ).lower()
        )
        return f"[{element}]" if "_tab.Vector(" in getter else element

    def scalar_type(self, path: str, stored: str, default: str) -> str:
        for enum, pattern in ENUM_FIELDS.items():
            if re.fullmatch(pattern, path):
                self.enum_types[enum] = stored
                stored = enum
                default = next(
                    name
                    for name, value in self.constants[enum].items()
                    if value == int(default)
                )
        return stored if default in ("0", "0.0") else f"{stored} = {default}"

    def fields(self, table: str) -> Iterator[str]:
        adders = {
            int(capture(r"Slot\((\d+),", code)): name.removeprefix(f"{table}Add")
            for name, code in self.code.items()
            if name.startswith(f"{table}Add") and "Slot(" in code
        }
        for slot in range(
            int(capture(r"StartObject\((\d+)\)", self.code[f"{table}Start"]))
        ):
            if slot not in adders:
                yield f"retired{slot}: int32 (deprecated)"
            elif "_tab.Union(" not in self.code.get(
                f"{table}.{adders.get(slot + 1)}", ""
            ):  # not a union's tag
                yield self.field(table, adders[slot])

    def field(self, table: str, field: str) -> str:
        adder, path = self.code[f"{table}Add{field}"], f"{table}.{snake_case(field)}"
        stored = capture(r"Prepend(\w+)Slot", adder).lower()
        if stored == "uoffsettrelative":
            declared = self.reference_type(table, field)
        else:
            declared = self.scalar_type(path, stored, capture(r", (\S+)\)$", adder))
        return f"{snake_case(field)}: {declared}" + (
            " (subgraph)" if re.fullmatch(SUBGRAPH_FIELDS, path) else ""
        )

    def declarations(self) -> Iterator[str]:
        tables = [
            block(f"table {name}", [f"{field};" for field in self.fields(name)])
            for name in self.tables()
        ]
        for name, members in self.constants.items():
            lines = [f"{member} = {value}," for member, value in members.items()]
            if f"{name}Creator" in self.code:
                yield block(f"union {name}", lines[1:])
            elif name in self.enum_types:
                yield block(f"enum {name}: {self.enum_types[name]}", lines)
        yield from tables


def block(head: str, lines: list[str]) -> str:
    return (
        "\n".join([f"{head} {{", *(f"  {line}" for line in lines), "}"])
        if lines
        else f"{head} {{}}"
    )


def derive() -> str:
    schema = Schema(Path(schema_py_generated.__file__).read_text())
    return "\n".join([HEADER, *schema.declarations(), "root_type Model;"])


if __name__ == "__main__":
    print(derive())
