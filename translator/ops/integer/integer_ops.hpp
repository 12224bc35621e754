// The layers of a quantised model that have no weights. Their quantised values are int8; a Lookup converts from and to
// uint8.
#pragma once

#include "ops/dense/window.hpp"

namespace ingot::translator {

/// A result is rounded, moved by `zero`, and cut to [lowest, highest].
struct OutputQuantization {
  int32_t zero = 0;
  int32_t lowest = -128;
  int32_t highest = 127;

  int32_t quantize(double result) const;
};

std::string to_string(const OutputQuantization& result);

/// (value - zero) * factor
struct Summand {
  float factor;
  int32_t zero;
};

struct Addition {
  Summand left;
  Summand right;
  OutputQuantization result;

  int32_t of(int64_t left_value, int64_t right_value) const;
};

std::string to_string(const Addition& addition);

/// Whether a layout is rows that are evenly spaced, of adjacent columns.
bool is_rows(const Layout& layout);

/// A kernel that takes all its tensors as rows, and may write over them.
struct RowPrimitive : Primitive {
  bool accepts_input(const Node& /*node*/, size_t /*index*/, const Layout& layout) const override {
    return is_rows(layout);
  }
  bool accepts_output(const Node& /*node*/, size_t /*index*/, const Layout& layout) const override {
    return is_rows(layout);
  }
  bool may_overwrite(const Node& /*node*/, size_t /*index*/) const override { return true; }
};

/// Any function from int8 or uint8 to either.
struct Lookup final : RowPrimitive {
  Tensor table; ///< Indexed by the bits of the input.

  explicit Lookup(Tensor entries) : table(std::move(entries)) {}
  std::string_view name() const override { return "look_up"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return {{table.dtype(), inputs[0].shape}}; }
  void evaluate(Evaluation& evaluation) const override;
  PrimitivePtr permuted(const Ints& /*order*/) const override { return std::make_shared<Lookup>(table); }

  int64_t of(int64_t value) const { return table.integer(value & 255); }
  /// Whether it only moves quantised values between int8 and uint8.
  bool only_changes_sign(DType input) const;
};

/// The result of the Lookup that `x` is a view of, if there is one.
Value lookup_behind(Value x);

/// The views that lead from `source` to `x`, applied to `replacement`.
Value with_same_views(Value x, Value source, Value replacement);

/// Applies `function` to each quantised value. Tables that follow one another become one, even across views.
Value look_up(Value values, DType to, const std::function<int64_t(int64_t)>& function);

/// The same numbers as quantised values of the other type, whose zero point is 128 away.
Value with_signedness(Value values, DType to);

/// The sum of (value - zero), times `scale`, and if it `divides`, over the number of taps inside the input.
struct Averaging {
  int32_t zero;
  float scale;
  bool divides;
  OutputQuantization result;
};

/// Over [batch, space..., channels], with one or two axes of space.
struct IntegerPool final : Primitive {
  Window window;
  std::optional<Averaging> averaging; ///< Without it, the maximum.

  IntegerPool(Window sliding, std::optional<Averaging> how) : window(std::move(sliding)), averaging(how) {}
  std::string_view name() const override { return averaging ? "integer_average_pool" : "integer_max_pool"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
};

/// Adds all pixels of an int8 or int16 image, operand 1, to an int32 sum for each channel.
struct PixelSums final : RowPrimitive {
  std::string_view name() const override { return "add_pixels"; }
  std::string attributes() const override { return ""; }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return {inputs[0]}; }
  void evaluate(Evaluation& evaluation) const override;
  bool may_overwrite(const Node& /*node*/, size_t index) const override { return index == 0; }
};

/// Along the last axis.
struct IntegerSoftmax final : RowPrimitive {
  float input_scale;
  float factor; ///< For the probabilities.
  OutputQuantization result;

  IntegerSoftmax(float scale, float times, OutputQuantization values)
      : input_scale(scale), factor(times), result(values) {}
  std::string_view name() const override { return "integer_softmax"; }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& inputs) const override { return inputs; }
  void evaluate(Evaluation& evaluation) const override;
};

} // namespace ingot::translator
