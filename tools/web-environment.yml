# The compiler for WebAssembly, and node, which runs what it builds. The tests install them on first use.
name: ingot-web
channels:
  - conda-forge
dependencies:
  - emscripten=3.1
  - nodejs=24
