#include "ops/signal/fft.hpp"

#include <bit>
#include <complex>
#include <numbers>

#include "ir/builder.hpp"
#include "ir/limits.hpp"
#include "ops/indexing/pad.hpp"
#include "ops/named_op.hpp"

namespace ingot::translator {
namespace {

using Number = std::complex<double>;

/// The kernel takes time in proportion to each prime factor. Beyond this one, three longer transforms are quicker.
constexpr int64_t largest_direct_factor = 61;
/// The signals of floats that the widest vector holds.
constexpr int64_t interleaved_signals = 16;

int64_t smallest_factor(int64_t number) {
  for (int64_t factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) return factor;
  }
  return number;
}

int64_t largest_factor(int64_t number) {
  while (smallest_factor(number) != number) number /= smallest_factor(number);
  return number;
}

/// e^(-2 pi i turns / whole), exact at the quarter turns.
Number root_of_unity(int64_t turns, int64_t whole) {
  const int64_t quarters = 4 * (turns % whole);
  const double angle = std::numbers::pi / 2 * static_cast<double>(quarters % whole) / static_cast<double>(whole);
  Number root = std::polar(1.0, -angle);
  for (int64_t i = 0; i < quarters / whole; ++i) root = {root.imag(), -root.real()};
  return root;
}

/// The definition, split by decimation in time so that long constants fold quickly.
std::vector<Number> spectrum_of(const std::vector<Number>& signal) {
  const int64_t length = std::ssize(signal);
  if (length <= 1) return signal;
  const int64_t phases = smallest_factor(length);
  std::vector<Number> spectrum(length);
  for (int64_t phase = 0; phase < phases; ++phase) {
    std::vector<Number> part;
    for (int64_t i = phase; i < length; i += phases) part.push_back(signal[i]);
    part = spectrum_of(part);
    for (int64_t k = 0; k < length; ++k) spectrum[k] += part[k % part.size()] * root_of_unity(k * phase, length);
  }
  return spectrum;
}

void evaluate_fft(Evaluation& evaluation) {
  const Tensor& x = evaluation.inputs[0];
  Tensor& result = evaluation.outputs[0];
  const int64_t parts = x.sizes()[2];
  std::vector<Number> signal(x.sizes()[1]);
  for (int64_t read = 0, written = 0; written < result.count();) {
    for (Number& sample : signal) {
      sample = {x.real(read), parts == 2 ? x.real(read + 1) : 0};
      read += parts;
    }
    const std::vector<Number> spectrum = spectrum_of(signal);
    for (int64_t k = 0; k < result.sizes()[1]; ++k) {
      result.set_real(written++, spectrum[k].real());
      result.set_real(written++, spectrum[k].imag());
    }
  }
}

Value complex_constant(Value like, const std::vector<Number>& numbers) {
  std::vector<double> parts;
  for (const Number number : numbers) parts.insert(parts.end(), {number.real(), number.imag()});
  return like.graph().add_constant(Tensor::of_reals(parts, like.dtype()).reshaped({std::ssize(numbers), 2}));
}

Value complex_product(Value x, std::vector<Number> factors) {
  const Value real_part = slice(x, -1, 0, 1) * complex_constant(x, factors);
  if (x.dim(-1) == 1) return real_part;
  for (Number& factor : factors) factor *= Number(0, 1);
  return real_part + slice(x, -1, 1, 1) * complex_constant(x, factors);
}

Value direct_fft(Value signals, int64_t bins) {
  const int64_t length = signals.dim(1).value();
  std::vector<Number> roots(length);
  for (int64_t k = 0; k < length; ++k) roots[k] = root_of_unity(k, length);
  const int64_t points = signals.dim(2) == 1 && length % 2 == 0 ? length / 2 : length;
  const int64_t width = signals.dtype() == DType::f32 ? std::min(signals.dim(0).upper(), interleaved_signals) : 1;
  return add_operation({.name = "fft",
                        .results = {{signals.dtype(), {signals.dim(0), bins, 2}}},
                        .evaluator = evaluate_fft,
                        .scratch = 4 * points * width * byte_size(signals.dtype()),
                        .work = signals.dim(0) * 2 * points * static_cast<int64_t>(std::bit_width(uint64_t(points)))},
                       {signals, complex_constant(signals, roots)})[0];
}

/// Bluestein's transform: a convolution with a chirp, which may be padded to a power of two.
Value chirp_fft(Value signals, int64_t bins) {
  const int64_t length = signals.dim(1).value();
  const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
  if (padded > limits::fourier_length) {
    fail("a Fourier transform has {} samples, and the limit is {} for lengths with a large prime factor", length,
         limits::fourier_length / 2);
  }
  std::vector<Number> chirp(length);
  std::vector<Number> filter(padded);
  for (int64_t k = 0; k < length; ++k) {
    chirp[k] = root_of_unity(k * k, 2 * length);
    filter[k] = filter[(padded - k) % padded] = std::conj(chirp[k]);
  }
  const Value spectrum = fft(pad(complex_product(signals, chirp), {0, 0, 0}, {0, padded - length, 0}));
  const Value convolved = inverse_fft(complex_product(spectrum, spectrum_of(filter)));
  chirp.resize(bins);
  return complex_product(slice(convolved, 1, 0, bins), chirp);
}

} // namespace

Value fft(Value x, Spectrum sides) {
  if (x.rank() < 2 || (x.dim(-1) != 1 && x.dim(-1) != 2) || (x.dtype() != DType::f32 && x.dtype() != DType::f64))
    fail("a signal is floating-point and has a last axis of 1 or 2, but this one is {}", to_string(x.type()));
  const int64_t length = x.dim(-2).value();
  if (length < 1) fail("a Fourier transform needs at least one sample");
  if (length > limits::fourier_length)
    fail("a Fourier transform has {} samples, and the limit is {}", length, limits::fourier_length);
  const int64_t bins = sides == Spectrum::one_sided ? length / 2 + 1 : length;
  const Value signals = reshape(x, {element_count(x.shape(), 0, x.rank() - 2), length, x.dim(-1)});

  Shape shape(x.shape().begin(), x.shape().end() - 2);
  shape.insert(shape.end(), {bins, 2});
  return reshape(largest_factor(length) > largest_direct_factor ? chirp_fft(signals, bins) : direct_fft(signals, bins),
                 shape);
}

Value inverse_fft(Value x) {
  const Value conjugate = x.dim(-1) == 2 ? x * complex_constant(x, {{1, -1}}) : x;
  const double scale = 1 / static_cast<double>(x.dim(-2).value());
  return fft(conjugate) * complex_constant(x, {{scale, -scale}});
}

Value inverse_real_fft(Value x, int64_t length) {
  // By symmetry, the real part of a transform of this half, with the bins doubled that stand for two.
  const int64_t bins = length / 2 + 1;
  std::vector<Number> weights(bins);
  for (int64_t k = 0; k < bins; ++k)
    weights[k] = (k == 0 || 2 * k == length ? Number(1, 0) : Number(2, -2)) / static_cast<double>(length);
  Shape missing(x.rank(), 0);
  missing[x.rank() - 2] = length - bins;
  return slice(fft(pad(x * complex_constant(x, weights), Shape(x.rank(), 0), missing)), -1, 0, 1);
}

std::optional<Layout> Frames::apply(const Layout& x) const {
  return Layout{{x.shape[0], max(floor_div(x.shape[1] - length, step) + 1, 0), length, x.shape[2]},
                {x.strides[0], x.strides[1] * step, x.strides[1], x.strides[2]},
                x.offset};
}

Value frames(Value x, int64_t length, int64_t step) { return x.graph().add(Frames(length, step), {x})[0]; }

} // namespace ingot::translator
