"""Asks the real TFLite Micro how large an arena a model needs. The tests use it too."""

import faulthandler
import os
from pathlib import Path

from tflite_micro.python.tflite_micro import runtime as micro

AMPLE = 64 << 20


def fits(path: Path, size: int) -> bool:
    """Tries in another process, since too small an arena can crash the runtime."""
    child = os.fork()
    if child == 0:
        try:
            faulthandler.disable()
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            micro.Interpreter.from_file(str(path), arena_size=size)
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0
