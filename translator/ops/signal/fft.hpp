// Fourier transforms, and the frames that they are taken of.
#pragma once

#include "ir/graph.hpp"
#include "ops/indexing/view.hpp"

namespace ingot::translator {

enum class Spectrum : uint8_t { two_sided, one_sided };

/// The forward transform along the last axis but one, of float32 or float64 [..., length, 1 or 2]. The result is
/// [..., length, 2], or has only length / 2 + 1 bins if it is one-sided.
Value fft(Value x, Spectrum sides = Spectrum::two_sided);
/// The inverse, with its division by the length.
Value inverse_fft(Value x);
/// The real signal [..., length, 1] with the one-sided spectrum `x` [..., length / 2 + 1, 2].
Value inverse_real_fft(Value x, int64_t length);

/// [batch, samples, parts] as the overlapping [batch, frames, length, parts], without a copy.
struct Frames final : ViewPrimitive {
  int64_t length;
  int64_t step;

  Frames(int64_t frame_length, int64_t frame_step) : length(frame_length), step(frame_step) {}
  std::string_view name() const override { return "frames"; }
  std::string attributes() const override { return text("{} every {}", length, step); }
  std::optional<Layout> apply(const Layout& x) const override;
};

Value frames(Value x, int64_t length, int64_t step);

} // namespace ingot::translator
