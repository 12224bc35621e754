"""The conformance run: ONNX's backend tests, their recorded outcomes, and the page made from those."""
