"""Keeps the benchmark's results as JSON, a Markdown table and a chart."""

import json
import re
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# By task, then by tool, then by measure.
Results = dict[str, dict[str, dict[str, Any]]]

FORMAT_VERSION = 1
FLOAT, FAST, FULL = "float model", "litefit fast", "litefit full"
DEFAULT, PLACED, DYNAMIC = "litefit default", "litefit placed", "litefit dynamic"
MARKERS = {
    "TensorFlow": ("#e69f00", "s"),
    "litert-quantizer": ("#999999", "^"),
    "litert-quantizer dynamic": ("#555555", "v"),
    FAST: ("#56b4e9", "o"),
    FULL: ("#0050a0", "D"),
    DEFAULT: ("#cc79a7", "+"),
    PLACED: ("#009e73", "x"),
    DYNAMIC: ("#d55e00", "1"),
}
# The title of each measure, its unit, its decimals, and which end is best.
COLUMNS = {
    "sqnr_db": ("SQNR dB", 1, 1, max),
    "top1": ("Top-1 %", 1, 1, max),
    "seconds": ("Compile s", 1, 2, min),
    "peak_mib": ("Peak MiB", 1, 0, min),
    "bytes": ("Size KB", 1000, 0, min),
    "run_ms": ("Run ms", 1, 2, min),
}
BEGIN, END = "<!-- bench/run.py writes this table -->", "<!-- end of the table -->"


def read(folder: Path) -> Results:
    path = folder / "benchmarks.json"
    if not path.exists():
        return {}
    saved = json.loads(path.read_text())
    if saved.get("version") != FORMAT_VERSION:
        raise SystemExit(f"{path} is of another version; remove it")
    return dict(saved["tasks"])


def format_cell(tool: str, measure: str, tools: dict[str, dict[str, Any]]) -> str:
    """The best of the quantizers is bold."""
    if measure not in tools[tool]:
        return ""
    _, unit, decimals, choose = COLUMNS[measure]
    shown = {
        name: round(result[measure] / unit, decimals)
        for name, result in tools.items()
        if measure in result
    }
    text = f"{shown[tool]:.{decimals}f}"
    if tool == FLOAT:
        return text
    shown.pop(FLOAT, None)
    return f"**{text}**" if shown[tool] == choose(shown.values()) else text


def format_table(results: Results) -> str:
    titles = ["Task", "Tool", *(column[0] for column in COLUMNS.values())]
    rows = [titles, ["-", "-", *["-:"] * len(COLUMNS)]]
    for task, tools in sorted(results.items()):
        for tool in filter(tools.__contains__, [FLOAT, *MARKERS]):
            cells = [format_cell(tool, measure, tools) for measure in COLUMNS]
            cells[0] = tools[tool].get("failure", cells[0])
            rows.append([task if tool == FLOAT else "", tool, *cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def draw_chart(results: Results, path: Path) -> None:
    tasks = sorted(results, reverse=True)
    figure = Figure(figsize=(9, 1.4 + 0.3 * len(tasks)), layout="constrained")
    accuracy, speed = figure.subplots(1, 2, sharey=True)
    for axes, measure in ((accuracy, "sqnr_db"), (speed, "seconds")):
        for tool, (colour, marker) in MARKERS.items():
            values = [
                results[t].get(tool, {}).get(measure, float("nan")) for t in tasks
            ]
            axes.plot(values, tasks, marker, color=colour, label=tool)
        axes.grid(alpha=0.3)
    accuracy.set_xlabel("SQNR in dB; higher is better")
    speed.set_xlabel("Seconds to compile; lower is better")
    speed.set_xscale("log")
    speed.xaxis.set_major_formatter("{x:g}")
    figure.legend(handles=speed.lines, loc="outside upper center", ncols=4)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None})


def write(results: Results, folder: Path) -> None:
    saved = {"version": FORMAT_VERSION, "tasks": results}
    (folder / "benchmarks.json").write_text(json.dumps(saved, indent=1) + "\n")
    draw_chart(results, folder / "benchmarks.svg")
    page = folder / "benchmarks.md"
    text = page.read_text() if page.exists() else f"{BEGIN}\n{END}\n"
    table = f"{BEGIN}\n\n{format_table(results)}\n\n{END}"
    page.write_text(re.sub(f"(?s){BEGIN}.*{END}", lambda _: table, text))
