"""Quantizes .tflite models and fits them to devices."""

from ._native import LitefitError, UsageError

__all__ = ["LitefitError", "UsageError"]
