name: ingot
channels:
  - conda-forge
dependencies:
  - libonnx=1.22
  - xtensor=0.27
  - xsimd=13.2
  - catch2=3
  - benchmark
  - cli11
  - fmt
  - nlohmann_json
  - onnxruntime-cpp=*=*cpu
  - cmake
  - ninja
  - python=3.11
  - onnx=1.22
  - numpy
  - pip
