# The compilers that test_standards.py tries besides the system's.
name: ingot-newer-compilers
channels:
  - conda-forge
dependencies:
  - clangxx=22
  - gxx=15
