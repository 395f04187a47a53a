"""Times litefit on generated models, each at a tenth of its size and in full."""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from ai_edge_litert import interpreter as litert
from numpy.typing import NDArray
from scale_models import write_decoder, write_many_ops, write_text, write_transformer

HEAP_CAP, DECODER_HEAP_CAP = 1 << 30, 448 << 20
PEER_RECIPES = {"w8": "weight_only_wi8_afp32", "w4": "weight_only_wi4_afp32"}


def read_heap(pid: int) -> int:
    """The bytes that RLIMIT_DATA counts; 0 once the process has ended."""
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("VmData:"):
            return int(line.split()[1]) << 10
    return 0


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(label: str, command: list[str | Path], cap: int | None = None) -> None:
    start, start_cpu, heap = time.perf_counter(), cpu_seconds(), 0
    limited = ["prlimit", f"--data={cap}", *command] if cap else command
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(limited, stdout=log, stderr=log)
        while process.poll() is None:
            heap = max(heap, read_heap(process.pid))
            time.sleep(0.01)
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{label} exited {process.returncode}:\n{log.read()}")
    wall, cpu = time.perf_counter() - start, cpu_seconds() - start_cpu
    print(f"{label}: {wall:.2f} s, {cpu:.2f} s of CPU, {heap >> 20} MiB of heap")


def run(model: Path) -> NDArray[np.float32]:
    interpreter = litert.Interpreter(model_path=str(model))
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        values = np.arange(np.prod(detail["shape"])).reshape(detail["shape"])
        interpreter.set_tensor(detail["index"], values.astype(detail["dtype"]))
    interpreter.invoke()
    return np.array(
        interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    )


def measure_ops(args: argparse.Namespace, share: float, folder: Path) -> None:
    model, output = folder / "model.tflite", folder / "output.tflite"
    ops = round(100_000 * share)
    write_many_ops(model, ops)
    command = [args.litefit, "compile", model, "-o", output]
    for flags in (
        "--scheme keep",
        "--default-range=-6,6",
        "--default-range=-6,6 --target xnnpack",
    ):
        measure(f"{ops} ops, {flags}", [*command, *flags.split()])


def measure_weights(args: argparse.Namespace, share: float, folder: Path) -> None:
    model, output = folder / "model.tflite", folder / "output.tflite"
    write_transformer(model, 4 * share)
    size, expected = f"{model.stat().st_size >> 20} MiB", run(model)
    for scheme, recipe in PEER_RECIPES.items():
        command = [args.litefit, "compile", model, "--scheme", scheme, "-o", output]
        measure(f"{size}, --scheme {scheme}", command, HEAP_CAP)
        noise = np.sum((run(output) - expected) ** 2)
        sqnr = 10 * np.log10(np.sum(expected**2) / noise)
        print(f"  {output.stat().st_size >> 20} MiB, {sqnr:.1f} dB in LiteRT")
        if args.peer:
            flags: list[str | Path] = [
                "--model_file",
                model,
                "--recipe",
                recipe,
                "--overwrite_outputs",
            ]
            measure(f"{size}, litert-quantizer {recipe}", [args.peer, *flags])


def measure_decoder(args: argparse.Namespace, share: float, folder: Path) -> None:
    model, text, tokenizer, report = (
        folder / name
        for name in ("model.tflite", "text.txt", "tokenizer.json", "report.json")
    )
    depth = round(50 * share)
    write_decoder(model, depth)
    write_text(text, tokenizer, 512)
    command = [args.litefit, "compile", model, "--scheme", "w4", "--threads", "1"]
    command += ["--data", text, "--tokenizer", tokenizer]
    command += ["--report", report, "-o", folder / "output.tflite"]
    measure(
        f"{depth} blocks, {model.stat().st_size >> 20} MiB", command, DECODER_HEAP_CAP
    )
    print(
        f"  KL divergence {json.loads(report.read_text())['language']['kl_divergence']:.4f}"
    )


def main() -> None:
    kinds = {"ops": measure_ops, "weights": measure_weights, "decoder": measure_decoder}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "kind",
        choices=kinds,
        help="100,000 ops, 4 GiB of weights, or a language model of 50 blocks",
    )
    parser.add_argument("--shares", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--litefit", type=Path, default=Path("build/bin/litefit"))
    parser.add_argument("--peer", type=Path, help="the litert-quantizer program")
    args = parser.parse_args()
    for share in args.shares:
        with tempfile.TemporaryDirectory() as folder:
            kinds[args.kind](args, share, Path(folder))


if __name__ == "__main__":
    main()
