// Draws and classifies the digits on standard input: on each line, a label and 8 x 8 pixels from 0 to 16.
#include <algorithm>
#include <array>
#include <iomanip>
#include <iostream>

#include "digits.hpp"

using Image = std::array<float, 64>;

static bool read_sample(int& label, Image& image) {
  std::cin >> label;
  for (float& pixel : image) std::cin >> pixel;
  return bool(std::cin);
}

static void draw(const Image& image) {
  for (std::size_t i = 0; i < image.size(); ++i) {
    const char shade = " .+#@"[int(std::clamp(image[i], 0.0F, 16.0F)) / 4];
    std::cout << (i % 8 == 0 ? "\n" : "") << shade << shade;
  }
}

int main() {
  static digits::Model model;
  Image image;
  std::array<float, 10> scores;

  int samples = 0;
  int correct = 0;
  for (int label = 0; read_sample(label, image); ++samples) {
    if (model.run(image, scores) != ingot::Status::ok) return 1;
    const auto digit = std::max_element(scores.begin(), scores.end()) - scores.begin();
    correct += digit == label;

    draw(image);
    std::cout << "  is a " << digit << " (" << std::fixed << std::setprecision(1) << 100 * scores[digit] << "%)\n";
  }
  std::cout << '\n' << correct << " of " << samples << " digits match their labels\n";
}
