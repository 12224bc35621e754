# The C++ linters. They are large, so ./dev installs them apart from the libraries and only when asked to lint.
name: ingot-lint
channels:
  - conda-forge
dependencies:
  - clang-22
  - clang-format-14
  - clang-tools=22
