// Elementary functions on vectors. NaN gives NaN, and infinities and large magnitudes give the mathematical limit.
// The coefficients are minimax fits of the relative error; docs/numerics.md has the bounds in one table.
#ifndef INGOT_SIMD_MATH_HPP
#define INGOT_SIMD_MATH_HPP

#include "ingot/simd/vec.hpp"

// A call would spill every vector register. With one lane, where flash counts for more, the compiler decides.
#if INGOT_LANES > 1
#define INGOT_ELEMENTARY INGOT_INLINE
#else
#define INGOT_ELEMENTARY inline
#endif

namespace ingot {
inline namespace INGOT_ABI {
namespace simd {

/// constant + higher[0] * x + higher[1] * x^2 + ...
template <class... Higher> INGOT_INLINE Vec polynomial([[maybe_unused]] Vec x, float constant, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return constant;
  } else {
    return fma(polynomial(x, higher...), x, constant);
  }
}

/// Applies a function of floats to one lane after the other, for what has no vector version.
template <class Function> Vec each_lane(Function function, Vec a, Vec b) {
  float first_operands[lanes];
  float second_operands[lanes];
  store(first_operands, a);
  store(second_operands, b);
  for (Index i = 0; i < lanes; ++i) first_operands[i] = function(first_operands[i], second_operands[i]);
  return load(first_operands);
}
template <class Function> Vec each_lane(Function function, Vec x) {
  return each_lane([function](float value, float) { return function(value); }, x, x);
}

// The leading part has so few bits that its product with an exponent is exact.
inline constexpr float ln2_leading = 0.693145751953125F;
inline constexpr float ln2_trailing = 1.42860682e-6F;

/// x * 2^exponent, for a whole exponent of magnitude up to 250.
INGOT_INLINE Vec scale(Vec x, Vec exponent) {
#if defined(INGOT_SIMD_HAS_SCALE)
  return native::scale(x.raw, exponent.raw);
#else
  // Two factors, since one could not reach the denormals or overflow.
  const native::Ints whole = native::to_small_ints(exponent.raw);
  const native::Ints half = native::shift_right(whole, 1);
  const auto power = [](native::Ints of)
                         INGOT_INLINE_LAMBDA { return Vec(native::from_bits(native::shift_left(of + 127, 23))); };
  return opaque(x * power(half)) * power(whole - half);
#endif
}

/// (e^x - 1 - x) / x^2 for |x| up to ln(2) / 2.
INGOT_INLINE Vec exp_curvature(Vec x) {
  return polynomial(x, 0.49999994F, 0.166665196F, 0.0416683927F, 0.00836878084F, 0.00138144672F);
}

/// e^x for x in [-104, 89] or NaN.
INGOT_ELEMENTARY Vec exp_in_range(Vec x) {
  const Vec exponent = native::round_small((x * 1.44269504F).raw);
  const Vec rest = fma(exponent, -ln2_trailing, opaque(fma(exponent, -ln2_leading, x)));
  return scale(fma(fma(exp_curvature(rest), rest, 1.0F), rest, 1.0F), exponent);
}

/// Within 2 ulp.
INGOT_ELEMENTARY Vec exp(Vec x) { return exp_in_range(clamp(x, -104.0F, 89.0F)); }

/// e^x - 1, within 5 ulp.
INGOT_ELEMENTARY Vec expm1(Vec x) {
  const Vec near_zero = fma(exp_curvature(x), x * x, x);
  return select(abs(x) < 0.3465F, near_zero, exp(x) - 1.0F);
}

/// An exponential as fraction * power, so that a caller can fuse the product with what follows.
struct Exponential {
  Vec fraction;
  Vec power;
};

/// e^(Sign * x) for Sign * x in [-88, 89], in half the steps of `exp`. The power is 0 below -87.7, and infinite above
/// 88.4.
template <int Sign> INGOT_INLINE Exponential quick_exp(Vec x) {
  // A float this large has no fractional bits, and its lowest ones are the biased exponent.
  constexpr float rounder = 12582912.0F + 127;
  const Vec rounded = opaque(fma(x, Sign * 1.44269504F, rounder));
  const Vec exponent = opaque(rounded - rounder);
  const Vec rest = fma(exponent, -Sign * ln2_trailing, opaque(fma(exponent, -Sign * ln2_leading, x)));
  return {polynomial(rest, 1.0F, Sign * 0.999999702F, 0.499991477F, Sign * 0.166676372F, 0.0418980233F,
                     Sign * 0.00829029735F),
          native::from_bits(native::shift_left(native::to_bits(rounded.raw), 23))};
}

/// e^x for x <= 0, as the weights of a softmax need it: within 3 ulp, and zero for results under 8e-39.
INGOT_INLINE Vec exp_weight(Vec x) {
  const Exponential weight = quick_exp<1>(at_least(x, -88.0F));
  return weight.fraction * weight.power;
}

/// Within 2 ulp.
INGOT_ELEMENTARY Vec log(Vec x) {
  constexpr int32_t root_of_half = 0x3F3504F3;
  const Mask denormal = x < 1.17549435e-38F;
  const native::Ints bits = native::to_bits(abs(x * select(denormal, 8388608.0F, 1.0F)).raw);

  // x = (1 + offset) * 2^exponent, with 1 + offset between the roots of 1/2 and 2.
  const native::Ints shift = native::shift_right(bits - root_of_half, 23);
  const Vec offset = opaque(Vec(native::from_bits(bits - native::shift_left(shift, 23))) - 1.0F);
  const Vec exponent = Vec(native::to_floats(shift)) - select(denormal, 23.0F, 0.0F);

  const Vec curve = polynomial(offset, -0.499999881F, 0.333333254F, -0.250015825F, 0.200019747F, -0.166090816F,
                               0.14181821F, -0.132429913F, 0.129044592F, -0.0762180239F);
  const Vec result = fma(exponent, ln2_leading, fma(curve, offset * offset, exponent * ln2_trailing) + offset);
  const Vec special = select(x == 0.0F, -infinity(), select(x < 0.0F, scalar::quiet_nan<float>(), x));
  return select(x > 0.0F && x < infinity(), result, special);
}

/// Within 4 ulp, down to results of 1e-38.
INGOT_ELEMENTARY Vec sigmoid(Vec x) {
  const Exponential odds = quick_exp<-1>(clamp(x, -89.0F, 80.0F));
  return 1.0F / fma(odds.fraction, odds.power, 1.0F);
}

/// Within 7 ulp, and never beyond 1 in magnitude.
INGOT_ELEMENTARY Vec tanh(Vec x) {
  x = clamp(x, -10.0F, 10.0F);
  const Vec square = x * x;
  const Vec above = polynomial(square, 1.0F, 0.134004682F, 0.003518746F, 2.09938644e-5F, 1.3897675e-8F);
  const Vec below = polynomial(square, 1.0F, 0.467337877F, 0.0259649009F, 0.000332365104F, 7.99654515e-7F);
  return clamp(x * above / below, -1.0F, 1.0F);
}

/// Within 8 ulp, and never beyond 1 in magnitude.
INGOT_ELEMENTARY Vec erf(Vec x) {
  x = clamp(x, -4.25F, 4.25F);
  const Vec square = x * x;
  const Vec above =
      polynomial(square, 1.12837911F, 0.189667717F, 0.0526682027F, 0.00373838446F, 0.000285063055F, 2.06646632e-6F);
  const Vec below = polynomial(square, 1.0F, 0.501421392F, 0.113819331F, 0.0149143543F, 0.00115738553F, 3.82699945e-5F);
  return clamp(x * above / below, -1.0F, 1.0F);
}

/// log(1 + e^x), within 4 ulp.
INGOT_ELEMENTARY Vec softplus(Vec x) {
  const Vec small = exp(-abs(x));
  const Vec sum = opaque(1.0F + small);
  const Vec lost_in_sum = small - opaque(sum - 1.0F);
  return at_least(x, 0.0F) + (log(sum) + lost_in_sum / sum);
}

/// x^exponent for a finite exponent that is no whole number. The error is about 2 + 2 |exponent * log(x)| ulp.
INGOT_ELEMENTARY Vec fractional_power(Vec x, float exponent) {
  return exp(log(select(x == -infinity(), infinity(), x)) * exponent);
}

/// x^Exponent by repeated squaring, within |Exponent| ulp.
template <int Exponent> INGOT_INLINE Vec whole_power(Vec x) {
  if constexpr (Exponent < 0) {
    return whole_power<-Exponent>(1.0F / x);
  } else if constexpr (Exponent <= 1) {
    return Exponent == 0 ? Vec(1.0F) : x;
  } else {
    const Vec even = whole_power<Exponent / 2>(x * x);
    return Exponent % 2 == 0 ? even : even * x;
  }
}

/// The remainder with the sign of the divisor.
template <class = void> Vec mod(Vec a, Vec b) {
  return each_lane([](float x, float y) { return scalar::toward_divisor(::fmodf(x, y), y); }, a, b);
}

/// sin(x + QuarterTurns * pi / 2), for 0 or 1 of them.
template <int QuarterTurns> INGOT_INLINE Vec shifted_sine(Vec x) {
  const auto of_library = [](float value) { return QuarterTurns == 0 ? ::sinf(value) : ::cosf(value); };
  if constexpr (lanes == 1) return each_lane(of_library, x);

  // pi / 2 in parts of so few bits that their products with the quarter turns of a near number are exact.
  constexpr float half_pi[] = {1.5703125F, 4.83751297e-4F, 7.54953362e-8F, 2.56334407e-12F};
  const Mask is_near = abs(x) <= 8192.0F;
  Vec rest = select(is_near, abs(x), 0.0F);
  const Vec turns = native::round_small((rest * 0.636619772F).raw);
  INGOT_UNROLL
  for (const float part : half_pi) rest = opaque(fma(turns, -part, rest));

  const Vec square = rest * rest;
  const Vec sine = fma(polynomial(square, -0.166666538F, 0.00833214819F, -0.000195135377F), square * rest, rest);
  const Vec cosine = polynomial(square, 1.0F, -0.5F, 0.0416666456F, -0.0013887299F, 2.44311632e-5F);
  const native::Ints quadrant = native::to_small_ints(turns.raw) + QuarterTurns;
  const Vec upright = select(Vec(native::to_floats(quadrant & 1)) == 0.0F, sine, cosine);
  native::Ints flips = native::shift_left(quadrant, 30);
  if constexpr (QuarterTurns == 0) flips = flips ^ native::to_bits(x.raw);
  const Vec result = native::from_bits(native::to_bits(upright.raw) ^ (flips & INT32_MIN));
  return any(!is_near) ? select(is_near, result, each_lane(of_library, x)) : result;
}

// Within 4 ulp. Templates, so that only programs that use them pay for compiling them.
template <class = void> Vec sin(Vec x) { return shifted_sine<0>(x); }
template <class = void> Vec cos(Vec x) { return shifted_sine<1>(x); }

INGOT_INLINE Vec sign(Vec x) { return select(x > 0.0F, 1.0F, select(x < 0.0F, -1.0F, x)); }

/// 1 where the condition holds, and 0 elsewhere.
INGOT_INLINE Vec to_number(Mask condition) { return select(condition, 1.0F, 0.0F); }

} // namespace simd
} // namespace INGOT_ABI
} // namespace ingot

#endif
