"""Reads TableGen records."""

import json
import subprocess
from pathlib import Path
from typing import Any

LIB = Path(__file__).resolve().parents[1] / "lib"
LLVM = "/usr/lib/llvm-22"

Record = dict[str, Any]


def load_records(file: Path) -> dict[str, Record]:
    tblgen = [f"{LLVM}/bin/llvm-tblgen", "--dump-json", f"-I{LLVM}/include", f"-I{LIB}"]
    records: dict[str, Record] = json.loads(subprocess.check_output([*tblgen, file]))
    return records
