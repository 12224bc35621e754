// Fourier transforms, their phases, windows and the mel scale.
#include <numbers>

#include "frontend/onnx/call.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/indexing/view.hpp"
#include "ops/signal/fft.hpp"

namespace ingot::translator {
namespace {

Dim size_input(const Call& c, size_t index) {
  const std::vector<Dim> sizes = c.sizes(index);
  if (sizes.size() != 1) fail("input {} must be a single number, but has {}", index, sizes.size());
  return sizes[0];
}

/// Cuts the last axis but one to `length`, or fills it with zeros.
Value with_length(Value x, const Dim& length) {
  Shape added(x.rank(), 0);
  added[x.rank() - 2] = length - x.dim(-2);
  return pad(x, Shape(x.rank(), 0), added);
}

Spectrum spectrum_of(const Call& c) { return c.flag("onesided") ? Spectrum::one_sided : Spectrum::two_sided; }

Value dft(const Call& c, int64_t chosen_axis) {
  const int64_t axis = normalize_axis(chosen_axis, c[0].rank());
  if (axis == c[0].rank() - 1) fail("the last axis holds the parts of complex numbers, and cannot be transformed");
  const Value x = move_axis(c[0], axis, -2);
  const bool inverse = c.flag("inverse");
  const bool one_sided = c.flag("onesided");
  const Dim length = c.has_input(1) ? size_input(c, 1) : inverse && one_sided ? 2 * (x.dim(-2) - 1) : x.dim(-2);
  if (length.value() < 1) fail("the length of the transform is {}", length.value());

  const Value result = !inverse     ? fft(with_length(x, length), spectrum_of(c))
                       : !one_sided ? inverse_fft(with_length(x, length))
                                    : inverse_real_fft(with_length(x, floor_div(length, 2) + 1), length.value());
  return move_axis(result, -2, axis);
}

Value stft(const Call& c) {
  const Value signal = c[0].rank() == 2 ? unsqueeze(c[0], {2}) : c[0];
  if (signal.rank() != 3) fail("the signal must be [batch, samples, 1 or 2], not {}", to_string(signal.type()));
  const Value window = c.optional(2);
  const int64_t length = (window ? window.dim(0) : c.has_input(3) ? size_input(c, 3) : signal.dim(1)).value();
  if (window && c.has_input(3))
    require_equal(c.graph(), size_input(c, 3), length, text("its frame_length is not its window's, {}", length));
  const int64_t step = size_input(c, 1).value();
  if (length < 1 || step < 1) fail("cannot take frames of {} samples every {}", length, step);
  require_at_least(c.graph(), signal.dim(1), length, text("the signal is shorter than one frame of {}", length));

  const Value framed = frames(signal, length, step);
  return fft(window ? framed * reshape(window, {length, 1}) : framed, spectrum_of(c));
}

/// Whether `x` is a part of what a Fourier transform gave.
bool is_from_spectrum(Value x) { return behind_views(x).node->primitive->name() == "fft"; }

/// Exporters spell a phase as atan(imaginary / real). That relies on rounding noise to keep an empty bin from 0 / 0,
/// but our transforms can be exact there.
Value arc_tangent(Value x) {
  const Value angle = elementwise(MapOp::atan, {x});
  const auto* map = x.from<Map>();
  const Values& parts = x.node->inputs;
  if (map == nullptr || map->program.back().op != MapOp::div || parts.size() != 2) return angle;
  if (!is_from_spectrum(parts[0]) || !is_from_spectrum(parts[1])) return angle;
  return where(logical_and(equal(parts[0], 0), equal(parts[1], 0)), 0, angle);
}

/// The sum over k of weights[k] cos(2 pi k n / period).
Value cosine_window(const Call& c, const std::vector<double>& weights) {
  const Dim size = size_input(c, 0);
  const Value period = size_scalar(c.graph(), max(c.flag("periodic") ? size : size - 1, 1));
  const Value angles = iota(c.graph(), size, DType::f64) * (2 * std::numbers::pi) / cast(period, DType::f64);
  Value window = scalar(c.graph(), weights[0], DType::f64);
  for (size_t k = 1; k < weights.size(); ++k)
    window = window + elementwise(MapOp::cos, {angles * static_cast<double>(k)}) * weights[k];
  return cast(window, c.dtype("output_datatype"));
}

/// Triangles between corners that are evenly spaced in mel, where a mel is in proportion to log(1 + hertz / 700).
Value mel_weight_matrix(const Call& c) {
  constexpr double break_frequency = 700;
  const Dim bands = size_input(c, 0);
  const Dim length = size_input(c, 1);
  const auto real = [&](Value x) { return cast(reshape(x, {}), DType::f64); };
  const auto size = [&](const Dim& dim) { return real(size_scalar(c.graph(), dim)); };
  const Value lowest = log(1 + real(c[3]) / break_frequency);
  const Value spacing = (log(1 + real(c[4]) / break_frequency) - lowest) / size(bands + 2);
  const Value hertz = (exp(iota(c.graph(), bands + 2, DType::f64) * spacing + lowest) - 1) * break_frequency;
  const Value corners = floor(size(length + 1) * hertz / real(c[2]));

  const Value left = slice(corners, 0, 0, bands);
  const Value peak = slice(corners, 0, 1, bands);
  const Value right = slice(corners, 0, 2, bands);
  const Value bin = iota_along(c.graph(), floor_div(length, 2) + 1, 0, 2, DType::f64);
  const Value slope =
      where(bin < peak, (bin - left) / maximum(peak - left, 1), (right - bin) / maximum(right - peak, 1));
  return cast(where(equal(bin, peak), 1, relu(slope)), c.dtype("output_datatype"));
}

} // namespace

void add_signal_ops(Operators& ops) {
  ops.add("DFT", since(17), [](Call& c) { return dft(c, c.integer("axis")); });
  ops.add("DFT", since(20), [](Call& c) { return dft(c, c.has_input(2) ? c.known_integer(2) : -2); });
  ops.add("Atan", since(1), [](Call& c) { return arc_tangent(c[0]); });
  ops.add("STFT", since(17), stft);
  ops.add("HannWindow", since(17), [](Call& c) { return cosine_window(c, {0.5, -0.5}); });
  ops.add("HammingWindow", since(17), [](Call& c) { return cosine_window(c, {25.0 / 46, -21.0 / 46}); });
  ops.add("HammingWindow", since(29), [](Call& c) {
    return cosine_window(c, {c.real("alpha", 0.54), -c.real("beta", 0.46)});
  });
  ops.add("BlackmanWindow", since(17), [](Call& c) { return cosine_window(c, {0.42, -0.5, 0.08}); });
  ops.add("MelWeightMatrix", since(17), mel_weight_matrix);
}

} // namespace ingot::translator
