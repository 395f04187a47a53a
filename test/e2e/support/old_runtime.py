"""Runs models in tflite-runtime, which needs a process of its own for its NumPy."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

FOLDER = Path(sys.prefix, "old-runtime")


class OldRuntime:
    def __init__(self):
        self.process = None

    def close(self):
        if self.process:
            self.process.communicate()
        self.process = None

    def run(self, model, inputs, xnnpack):
        """Returns the outputs, or raises RuntimeError with the runtime's refusal."""
        self.process = self.process or subprocess.Popen(
            [sys.executable, "-P", __file__],
            env={**os.environ, "PYTHONPATH": str(FOLDER)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        content = model.read_bytes() if isinstance(model, Path) else bytes(model)
        pickle.dump((content, inputs, xnnpack), self.process.stdin)
        self.process.stdin.flush()
        try:
            answer = pickle.load(self.process.stdout)
        except EOFError:
            self.close()
            answer = "the runtime crashed"
        if isinstance(answer, str):
            raise RuntimeError(answer)  # noqa: TRY004
        return answer


def invoke(content, inputs, xnnpack):
    from tflite_runtime.interpreter import Interpreter, OpResolverType

    interpreter = Interpreter(
        model_content=content,
        experimental_op_resolver_type=OpResolverType.AUTO
        if xnnpack
        else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    interpreter.allocate_tensors()
    for detail, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    return [
        interpreter.get_tensor(detail["index"]) if all(detail["shape"]) else []
        for detail in interpreter.get_output_details()
    ]


def serve():
    while sys.stdin.buffer.peek():
        try:
            answer = invoke(*pickle.load(sys.stdin.buffer))
        except (ValueError, RuntimeError) as error:
            answer = str(error)
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    serve()
