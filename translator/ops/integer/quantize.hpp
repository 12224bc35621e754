// Quantisation as the importer finds it. These have no kernels: they mark where integer layers can take the place of
// float ones, and what is left of them becomes maps and constants.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// A quantised value stands for (value - zero) * scale.
struct Quantization {
  float scale;
  int32_t zero;
  bool operator==(const Quantization&) const = default;

  float real(int64_t value) const { return static_cast<float>(value - zero) * scale; }
  int32_t quantize(float real, int32_t lowest, int32_t highest) const;
};

/// float32 to int8 or uint8.
struct Quantize final : Primitive {
  Quantization quantization;
  DType dtype;

  Quantize(Quantization how, DType to) : quantization(how), dtype(to) {}
  std::string_view name() const override { return "quantize"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return {{dtype, inputs[0].shape}}; }
  void evaluate(Evaluation& evaluation) const override;
};

/// int8 or uint8 to float32.
struct Dequantize final : Primitive {
  Quantization quantization;

  explicit Dequantize(Quantization how) : quantization(how) {}
  std::string_view name() const override { return "dequantize"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return {{DType::f32, inputs[0].shape}}; }
  void evaluate(Evaluation& evaluation) const override;
};

/// Which elements share a scale and a zero point: all, those at one position of `axis`, or `block` neighbours along it.
struct Granularity {
  int64_t axis = 0;
  int64_t block = 0;
};

/// A float32 constant whose elements are small integers times scales.
struct QuantizedConstant final : Primitive {
  Tensor values; ///< Of at most 8 bits.
  Tensor zeros;
  Tensor scales;
  Granularity granularity;

  QuantizedConstant(Tensor integers, Tensor zero_points, Tensor factors, Granularity sharing)
      : values(std::move(integers)), zeros(std::move(zero_points)), scales(std::move(factors)), granularity(sharing) {}
  /// int16: the values less their zero points.
  Tensor centered() const;
  std::string_view name() const override { return "quantized_constant"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool can_fold() const override { return false; }
};

/// Two tensors of one shape.
struct ScaledIntegers {
  Tensor integers;
  Tensor scales;

  Tensor reals() const;
};

/// The elements of a QuantizedConstant, or of a view of one.
std::optional<ScaledIntegers> scaled_integers(Value x);

/// For matrices of scales with a column for each output: one for each, if the weights of each share one.
std::optional<std::vector<double>> scales_by_output(const Tensor& scales);

inline bool is_byte(DType dtype) { return dtype == DType::i8 || dtype == DType::u8; }

/// Scales or zero points in a shape that broadcasts to `shape`.
Value spread(Value parameter, const Shape& shape, Granularity granularity);

// ONNX's operators. `zero` may be absent, and nothing needs to be constant.

Value quantize(Value x, Value scale, Value zero, DType to, Granularity granularity = {}, bool saturate = true);
Value dequantize(Value values, Value scale, Value zero, Granularity granularity = {});

// The same as maps, with parameters that broadcast to the tensor.

Value quantize_plainly(Value x, Value scale, Value zero, DType to, bool saturate = true);
Value dequantize_plainly(Value values, Value scale, Value zero);

} // namespace ingot::translator
