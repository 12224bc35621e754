// Puts pre- and post-processing around the digits model, and translates the whole: make_pipeline digits.onnx FOLDER
#include <iostream>

#include "ingot/graph.hpp"

using namespace ingot::graph;

int main(int count, char** arguments) try {
  if (count != 3) throw Error("usage: make_pipeline digits.onnx FOLDER");
  const std::string folder = arguments[2];

  // A scan is dark on white, from 0 to 255. The model learnt from ink that counts from 0 to 16.
  const Var scan = input<uint8_t>("scan", {8, 8});
  const Var ink = (1 - scan.astype<float>() / 255) * 16;
  const Var scores = load(arguments[1])(ink.reshape({1, 64}));
  const Model reader = to_onnx({{"label", scores.argmax(-1)}, {"confidence", scores.max(-1)}});

  save(reader, folder + "/reader.onnx");
  for (const std::string& kernel : compile(reader, folder, {.name = "reader"}).kernels) std::cout << kernel << '\n';
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
