"""Translates ONNX and TFLite models into C++, and runs the result on NumPy arrays."""

from ingot._command import Error, Options, translate
from ingot._compiled import CompiledModel, StatusError, compile
from ingot._quantize import quantize
from ingot._verify import verify

__all__ = ["CompiledModel", "Error", "Options", "StatusError", "compile", "quantize", "translate", "verify"]
