// Plays a short tune to a model in blocks of uneven sizes, as a sound card might, and prints the notes that it hears.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <vector>

#include "tones.hpp"

namespace {

constexpr double sample_rate = 8000;
constexpr std::array<int, 3> notes = {440, 660, 880};

std::vector<float> make_tune() {
  constexpr double two_pi = 6.283185307179586;
  std::vector<float> tune;
  for (const int hertz : {440, 880, 0, 660}) {
    for (int i = 0; i < sample_rate / 2; ++i) tune.push_back(float(0.5 * std::sin(two_pi * hertz * i / sample_rate)));
  }
  return tune;
}

/// Zero for silence.
int loudest_note(const float* loudness) {
  const float* loudest = std::max_element(loudness, loudness + notes.size());
  return *loudest > 0.1F ? notes[loudest - loudness] : 0;
}

} // namespace

int main() {
  static tones::Model model; // Holds the filters' history and the running means, which start as zeros.
  std::array<float, tones::output::loudness.count> loudness;
  const std::vector<float> tune = make_tune();

  int heard = 0;
  for (size_t start = 0; start < tune.size();) {
    const size_t samples = std::min(tune.size() - start, 100 + start % 157);
    // The length of the input is this run's size.
    const ingot::Status status = model.run(ingot::span(&tune[start], samples), loudness);
    if (status != ingot::Status::ok) {
      std::fprintf(stderr, "%s\n", ingot::describe(status));
      return 1;
    }
    start += samples;

    const int note = loudest_note(&loudness[(samples - 1) * notes.size()]);
    if (note != heard)
      std::printf(note != 0 ? "%.1f s: %d Hz\n" : "%.1f s: silence\n", double(start) / sample_rate, note);
    heard = note;
  }
}
