# What the kernels need without the translator. Keep the version that environment.yml has.
name: ingot-runtime
channels:
  - conda-forge
dependencies:
  - xsimd=13.2
