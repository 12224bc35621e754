// Hands xtensor containers to the generated header, which reads and writes them in place.
#include <iostream>

#include <xtensor/containers/xfixed.hpp>
#include <xtensor/containers/xtensor.hpp>

#include "reader.hpp"

int main() {
  const xt::xtensor<uint8_t, 2> scan{{255, 255, 207, 32, 96, 239, 255, 255}, {255, 223, 32, 64, 16, 32, 239, 255},
                                     {255, 159, 48, 255, 207, 32, 128, 255}, {255, 175, 64, 255, 255, 80, 128, 255},
                                     {255, 191, 32, 255, 255, 64, 143, 255}, {255, 239, 32, 191, 207, 0, 207, 255},
                                     {255, 255, 128, 64, 64, 64, 255, 255},  {255, 255, 223, 16, 96, 207, 255, 255}};
  xt::xtensor_fixed<int64_t, xt::xshape<1>> label;
  xt::xtensor_fixed<float, xt::xshape<1>> confidence;

  static reader::Model model;
  if (model.run(scan, label, confidence) != ingot::Status::ok) return 1;
  std::cout << "a " << label(0) << ", with a confidence of " << confidence(0) << '\n';
}
