"""Runs the native programs."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

_USAGE_STATUS = 2
_SECONDS_TO_STOP = 2


class LitefitError(Exception):
    """The job can't be done. The text is the compiler's own message."""


class UsageError(LitefitError, ValueError):
    """An option is unknown, or has a wrong value."""


def find_program(name: str = "litefit") -> Path:
    """The packaged program, or the one in the folder that LITEFIT_BIN names."""
    folder = os.environ.get("LITEFIT_BIN") or Path(__file__).parent / "native/bin"
    program = Path(folder, name).absolute()
    if not program.is_file():
        raise LitefitError(
            f"{program} is missing; install the package with pip, "
            "or point LITEFIT_BIN at a build's bin folder"
        )
    return program


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Asks first, so that the program can remove its partial files."""
    process.terminate()
    try:
        process.wait(_SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        process.kill()


@contextmanager
def stream(*arguments: object, messages: IO[str] | None = None) -> Iterator[IO[bytes]]:
    """Runs `litefit` and gives its standard output, to be read to the end.

    An exception in the block, such as Ctrl-C, stops the program. What the program had
    to say goes to `messages` if it succeeds, and into a LitefitError if not.
    """
    command = [str(find_program()), *map(str, arguments)]
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
        ) as process:
            assert process.stdout is not None
            try:
                yield process.stdout
                status = process.wait()
            except BaseException:
                _stop(process)
                raise
        errors.seek(0)
        text = errors.read()

    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    if status < 0:
        text += f"litefit was stopped: {signal.strsignal(-status)}"
    if status != 0:
        raise (UsageError if status == _USAGE_STATUS else LitefitError)(text.strip())
    if messages is not None:
        messages.write(text)


def run(*arguments: object, messages: IO[str] | None = None) -> str:
    """Runs `litefit` and returns its standard output."""
    with stream(*arguments, messages=messages) as output:
        return output.read().decode(errors="replace")
