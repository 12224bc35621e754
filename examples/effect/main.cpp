// Sends a WAV file through an effect the way a plug-in's host does: by a callback, in blocks of uneven sizes.
#include <algorithm>
#include <cstdio>
#include <sndfile.hh>
#include <vector>

#include "overdrive.hpp"

namespace {

/// What a plug-in reports to its host as its latency.
constexpr size_t latency = overdrive::output::y.delay;

/// The audio callback. It allocates nothing, takes no lock and makes no system call.
ingot::Status process(overdrive::Model& model, const float* in, float* out, size_t samples) {
  constexpr auto longest = size_t(overdrive::size::time.max);
  for (size_t done = 0; done < samples; done += longest) {
    const size_t block = std::min(samples - done, longest);
    const ingot::Status status = model.run(ingot::span(in + done, block), ingot::span(out + done, block));
    if (status != ingot::Status::ok) return status;
  }
  return ingot::Status::ok;
}

int complain(const char* subject, const char* problem) {
  std::fprintf(stderr, "%s: %s\n", subject, problem);
  return 1;
}

} // namespace

int main(int count, char** arguments) {
  if (count != 3) return complain("usage", "overdrive IN.wav OUT.wav");
  SndfileHandle source(arguments[1]);
  if (source.error() != 0) return complain(arguments[1], source.strError());
  if (source.channels() != 1) return complain(arguments[1], "it must have one channel");

  // The silence at the end pushes out the samples that are still in the model.
  std::vector<float> in(size_t(source.frames()) + latency);
  std::vector<float> out(in.size());
  const sf_count_t length = source.read(in.data(), source.frames());

  static overdrive::Model model;
  for (size_t done = 0, samples = 0; done < in.size(); done += samples) {
    samples = std::min(in.size() - done, 100 + done % 383);
    const ingot::Status status = process(model, &in[done], &out[done], samples);
    if (status != ingot::Status::ok) return complain("overdrive", ingot::describe(status));
  }

  SndfileHandle result(arguments[2], SFM_WRITE, source.format(), 1, source.samplerate());
  if (result.write(out.data() + latency, length) != length || result.error() != 0)
    return complain(arguments[2], result.strError());
}
