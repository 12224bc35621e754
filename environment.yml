# The libraries that build ingot. ./dev installs them into .env; Python's tools are in requirements.txt.
name: ingot
channels:
  - conda-forge
dependencies:
  - libonnx=1.22
  - xtensor=0.27
  - catch2=3.16
  - benchmark=1.9
  - cli11=2.7
  - flatbuffers=25.*
  - fmt=12.2
  - libsndfile=1.2
  - miniz=3.1
  - nlohmann_json=3.12
  - reproc-cpp=14.2
  - onnxruntime-cpp=1.24.*=*cpu
  - cmake=4.4
  - ninja=1.13
  - python=3.11
  - onnx=1.22
  - numpy=2.4
  - pip
