"""Quantizes .tflite models and fits them to devices.

>>> result = litefit.compile("model.tflite", data=samples)
>>> result.model, result.report.sqnr_db
"""

from ._native import LitefitError, UsageError
from .commands import Sample, calibrate, compare, compile, inspect, read_samples
from .plan import Plan
from .results import Comparison, CompileResult, ModelInfo, Report
from .verification import verify

__all__ = [
    "Comparison",
    "CompileResult",
    "LitefitError",
    "ModelInfo",
    "Plan",
    "Report",
    "Sample",
    "UsageError",
    "calibrate",
    "compare",
    "compile",
    "inspect",
    "read_samples",
    "verify",
]
