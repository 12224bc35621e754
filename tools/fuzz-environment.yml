# The compiler for the libFuzzer programs. ./dev installs it only when asked to fuzz.
name: ingot-fuzz
channels:
  - conda-forge
dependencies:
  - clang-22
  - compiler-rt=22
