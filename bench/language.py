"""Quantizes a language model with litefit and its peers, and scores all on the same tokens.

Run it in the venv of the tests. It prints a line of JSON for each tool.
docs/language-models.md has the method.
"""

import argparse
import json
import os
import re
import struct
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert import interpreter as litert
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray
from tokenizers import Tokenizer

Tokens = NDArray[np.int32]
Predictions = NDArray[np.float32]
Row = dict[str, Any]

ROOT = Path(__file__).resolve().parents[1]
MASKED = -0.7 * float(np.finfo(np.float32).max)
PASSAGES, WINDOW, IMATRIX_WINDOWS, GPTQ_WINDOWS = 8, 256, 64, 16
FULLY_CONNECTED = schema.BuiltinOperator.FULLY_CONNECTED
LITEFIT = {
    "litefit": "--scheme w4",
    "litefit-fast": "--scheme w4 --effort fast",
    "litefit-no-text": "--scheme w4",
    "litefit-92MB": "--scheme w4 --max-size 91892128",
    "litefit-80MB": "--scheme w4 --max-size 80000000",
    "litefit-int16x8": "--scheme int16x8",
}
QUANTIZER = {"quantizer-octav": "OCTAV", "quantizer-gptq": "GPTQ"}
LLAMA = {"llama-Q4_0": "Q4_0", "llama-Q4_K_M": "Q4_K_M"}


class Decoder:
    """A model in LiteRT, on one thread."""

    def __init__(self, path: Path) -> None:
        model = litert.Interpreter(model_path=str(path), num_threads=1)
        self.prefill = min(k for k in model.get_signature_list() if k != "decode")
        keys = (self.prefill, "decode")
        self.runners = {key: model.get_signature_runner(key) for key in keys}
        self.inputs = {key: self.runners[key].get_input_details() for key in keys}
        self.prompt = int(self.inputs[self.prefill]["tokens"]["shape"][-1])
        self.seconds: dict[str, list[float]] = {key: [] for key in keys}

    def read(self, tokens: Tokens, prompt: int) -> Iterator[tuple[str, Row, Row]]:
        """Yields each call's signature, inputs and outputs."""
        details = self.inputs["decode"]
        caches = {
            name: np.zeros(detail["shape"], detail["dtype"])
            for name, detail in details.items()
            if name.startswith("kv_cache")
        }
        position = 0
        while position < len(tokens):
            key = self.prefill if position < prompt else "decode"
            count = self.prompt if position < prompt else 1
            places = np.arange(position, position + count, dtype=np.int32)
            seen = np.arange(details["mask"]["shape"][-1]) <= places[:, None]
            mask = np.where(seen, 0, MASKED).astype(np.float32)[None, None]
            feed = caches | {"tokens": tokens[None, places], "input_pos": places}
            feed["mask"] = mask
            start = time.process_time()
            results = self.runners[key](**feed)
            self.seconds[key].append(time.process_time() - start)
            caches = {name: results[name] for name in caches}
            position += count
            yield key, feed, results

    def predict(self, passages: Tokens) -> Predictions:
        """Log-probabilities after each token but those of the prompt and the last."""
        logits = np.array(
            [
                [
                    results["logits"].ravel()
                    for key, _, results in self.read(tokens[:-1], self.prompt)
                    if key == "decode"
                ]
                for tokens in passages
            ]
        )
        logits -= logits.max(-1, keepdims=True)
        return np.asarray(logits - np.log(np.exp(logits).sum(-1, keepdims=True)))


def cut(export: Path, text: Path, count: int, length: int) -> Tokens:
    tokenizer = Tokenizer.from_file(str(export / "tokenizer.json"))
    tokens = tokenizer.encode(text.read_text()).ids
    starts = np.linspace(0, len(tokens) - length, count).astype(int)
    return np.array([tokens[start : start + length] for start in starts], np.int32)


def run(*command: object) -> tuple[Row, str]:
    """Returns the process's costs and its messages."""
    process = subprocess.Popen(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    assert process.stdout
    log = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed:\n{log[-2000:]}")
    seconds = usage.ru_utime + usage.ru_stime
    return {"cpu_seconds": seconds, "peak_mib": usage.ru_maxrss >> 10}, log


def score(path: Path, passages: Tokens, expected: Predictions) -> Row:
    model = Decoder(path)
    actual = model.predict(passages)
    chosen = np.take_along_axis(actual, passages[:, model.prompt + 1 :, None], -1)
    return {
        "kl_divergence": (np.exp(expected) * (expected - actual)).sum(-1).mean(),
        "perplexity": np.exp(-chosen.mean()),
        "agreement": 100 * np.mean(actual.argmax(-1) == expected.argmax(-1)),
        "prefill_per_second": model.prompt / np.median(model.seconds[model.prefill]),
        "decode_per_second": 1 / np.median(model.seconds["decode"]),
    }


def name_decode_layers(source: Path) -> list[str]:
    """The results of the layers whose weights no other signature has."""
    from litert_quantizer.utils import tfl_flatbuffer_utils

    model = tfl_flatbuffer_utils.read_model(str(source))
    graphs = {
        signature.signatureKey: model.subgraphs[signature.subgraphIndex]
        for signature in model.signatureDefs
    }
    decode = graphs.pop(b"decode")
    shared = {tensor.buffer for graph in graphs.values() for tensor in graph.tensors}
    return [
        decode.tensors[op.outputs[0]].name.decode()
        for op in decode.operators
        if model.operatorCodes[op.opcodeIndex].builtinCode == FULLY_CONNECTED
        and decode.tensors[op.inputs[1]].buffer not in shared
    ]


def list_prefill_calls(args: argparse.Namespace) -> dict[str, list[Row]]:
    model = Decoder(args.export / "model.tflite")
    windows = cut(args.export, args.calibration, GPTQ_WINDOWS, WINDOW)
    feeds = [feed for tokens in windows for _, feed, _ in model.read(tokens, WINDOW)]
    return {model.prefill: feeds}


def quantize_as_peer(args: argparse.Namespace, algorithm: str, output: Path) -> None:
    """Blocks of 32 in the layers, and int8 in the table and the head."""
    from litert_quantizer import qtyping, quantizer

    source, ops = args.export / "model.tflite", qtyping.TFLOperationName
    peer = quantizer.Quantizer(str(source))
    blocks = qtyping.QuantGranularity.BLOCKWISE_32
    peer.add_dynamic_config(".*", ops.FULLY_CONNECTED, 4, blocks, algorithm)
    # Each call of calibration takes seconds, and one of `decode` brings one token.
    for name in name_decode_layers(source) if algorithm == "GPTQ" else []:
        peer.add_dynamic_config(
            f"^{re.escape(name)};", ops.FULLY_CONNECTED, 4, blocks, "OCTAV"
        )
    peer.add_dynamic_config(".*", ops.EMBEDDING_LOOKUP, 8)
    peer.add_dynamic_config(".*(logits|lm_head).*", ops.FULLY_CONNECTED, 8)
    calibration = None
    if peer.need_calibration:
        calibration = peer.calibrate(list_prefill_calls(args), num_threads=1)
    output.write_bytes(peer.quantize(calibration).quantized_model)


def write_llama_reference(path: Path, passages: Tokens, expected: Predictions) -> None:
    """The tokens and predictions in the form of `llama-perplexity --kl-divergence-base`."""
    count, _, vocabulary = expected.shape
    with path.open("wb") as file:
        file.write(
            b"_logits_" + struct.pack("3i", passages.shape[1], vocabulary, count)
        )
        file.write(passages.tobytes())
        for row in expected.reshape(-1, vocabulary):
            least = max(row.min(), row.max() - 16)
            step = (row.max() - least) / 65535
            steps = np.round(np.maximum(row - least, 0) / step).astype(np.uint16)
            file.write(struct.pack("2f", step, least))
            file.write(np.pad(steps, (0, vocabulary % 2)).tobytes())


def measure_llama(
    args: argparse.Namespace, kind: str, output: Path, passages: Tokens
) -> Row:
    matrix, costs = args.work / "imatrix.gguf", args.work / "imatrix.json"
    if not costs.exists():
        own, _ = run(
            *(args.llama / "llama-imatrix", "-m", args.gguf, "-f", args.calibration),
            *("-c", WINDOW, "--chunks", IMATRIX_WINDOWS, "--no-ppl", "-t", 1),
            *("-o", matrix),
        )
        costs.write_text(json.dumps(own))
    row: Row = json.loads(costs.read_text())
    own, _ = run(
        args.llama / "llama-quantize", "--imatrix", matrix, args.gguf, output, kind, 1
    )
    row["cpu_seconds"] += own["cpu_seconds"]
    row["peak_mib"] = max(row["peak_mib"], own["peak_mib"])

    length = passages.shape[1]
    _, log = run(
        *(args.llama / "llama-perplexity", "-m", output, "-t", 1, "--kl-divergence"),
        *("-c", length, "-b", length, "--kl-divergence-base", args.work / "float.kld"),
    )
    for key, label in {
        "kl_divergence": r"Mean +KLD",
        "perplexity": r"Mean PPL\(Q\)",
        "agreement": "Same top p",
    }.items():
        row[key] = float(re.findall(label + r" *: *([\d.]+)", log)[-1])
    return row | time_llama(args.llama, output, length // 2)


def time_llama(programs: Path, model: Path, tokens: int) -> Row:
    """In CPU time, as for LiteRT. Two runs of different lengths cancel the loading."""

    def spend(prompt: int, generated: int, repeats: int) -> float:
        costs, _ = run(
            *(programs / "llama-bench", "-m", model, "-t", 1, "--no-warmup"),
            *("-p", prompt, "-n", generated, "-r", repeats),
        )
        return float(costs["cpu_seconds"])

    return {
        "prefill_per_second": 8 * tokens / (spend(tokens, 0, 9) - spend(tokens, 0, 1)),
        "decode_per_second": 2 * tokens / (spend(0, tokens, 3) - spend(0, tokens, 1)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path, help="has model.tflite and tokenizer.json")
    parser.add_argument("calibration", type=Path, help="a .txt")
    parser.add_argument("evaluation", type=Path, help="another")
    parser.add_argument("--work", type=Path, required=True, help="for the outputs")
    parser.add_argument("--gguf", type=Path, help="the float model, for llama.cpp")
    parser.add_argument("--llama", type=Path, help="the folder of its programs")
    parser.add_argument("--litefit", type=Path, default=ROOT / "build/bin/litefit")
    tools = [*LITEFIT, *QUANTIZER, *LLAMA]
    parser.add_argument("--tools", nargs="+", choices=tools, default=tools)
    parser.add_argument("--as-peer", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_peer:
        return quantize_as_peer(args, args.as_peer[0], Path(args.as_peer[1]))
    if set(args.tools) & set(LLAMA) and not (args.gguf and args.llama):
        parser.error("llama.cpp needs --gguf and --llama")

    args.work.mkdir(parents=True, exist_ok=True)
    source = args.export / "model.tflite"
    passages = cut(
        args.export, args.evaluation, PASSAGES, 2 * Decoder(source).prompt + 1
    )
    if not (saved := args.work / "float.npy").exists():
        np.save(saved, Decoder(source).predict(passages))
    expected = np.load(saved)
    write_llama_reference(args.work / "float.kld", passages, expected)

    for tool in args.tools:
        output = args.work / f"{tool}.{'gguf' if tool in LLAMA else 'tflite'}"
        if tool in LLAMA:
            row = measure_llama(args, LLAMA[tool], output, passages)
        elif tool in QUANTIZER:
            row, _ = run(
                sys.executable, *sys.argv, "--as-peer", QUANTIZER[tool], output
            )
        else:
            data = [] if tool == "litefit-no-text" else ["--data", args.calibration]
            row, _ = run(
                *(args.litefit, "compile", source, *data),
                *("--tokenizer", args.export / "tokenizer.json", "-o", output),
                *LITEFIT[tool].split(),
            )
        if tool not in LLAMA:
            row |= score(output, passages, expected)
        figures = {key: round(float(value), 4) for key, value in row.items()}
        size = output.stat().st_size
        print(json.dumps({"tool": tool, "bytes": size, **figures}), flush=True)


if __name__ == "__main__":
    main()
