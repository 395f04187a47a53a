"""`litefit verify`: the error at each output, measured in the real LiteRT."""

import argparse
import json

from ._native import LitefitError
from ._options import SampleOptions
from .verification import verify


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("reference", help="usually the float model")
    parser.add_argument("candidate", help="the model to judge")
    parser.add_argument(
        "--min-sqnr", type=float, metavar="DB", help="fail if an output is below this"
    )
    parser.add_argument(
        "--no-xnnpack", action="store_true", help="use only the built-in kernels"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    samples = parser.add_argument_group("samples, as for `litefit compile`")
    samples.add_argument("--data", action="append", required=True, metavar="PATH")
    for name in SampleOptions.__annotations__:
        samples.add_argument("--" + name.replace("_", "-"), default=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    options = {
        k: v for k, v in vars(args).items() if k in SampleOptions.__annotations__
    }
    result = verify(
        args.reference, args.candidate, args.data, not args.no_xnnpack, **options
    )
    print(json.dumps(result.json, indent=2) if args.json else result)
    for output in result.outputs:
        if args.min_sqnr is not None and not output.sqnr_db >= args.min_sqnr:
            raise LitefitError(
                f"output '{output.name}' has an SQNR of {output.sqnr_db:.1f} dB, "
                f"below --min-sqnr {args.min_sqnr:g}"
            )
    return 0
