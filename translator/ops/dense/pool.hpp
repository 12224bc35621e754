// Pooling over channels-last tensors. Padding takes no part in any result.
#pragma once

#include "ops/dense/window.hpp"
#include "ops/elementwise/epilogue.hpp"

namespace ingot::translator {

enum class Pooling : uint8_t {
  max, ///< For floats, doubles and 8-bit integers. A NaN wins.
  sum,
  average, ///< Over the taps that lie inside the input.
  /// The row-major position of the first maximum among the pixels of its image, as int64; -1 where there is none.
  arg_max,
};

struct Pool final : WithEpilogue {
  Pooling pooling;
  Window window;

  Pool(Pooling kind, Window sliding) : pooling(kind), window(std::move(sliding)) {}
  std::string_view name() const override;
  std::string attributes() const override { return to_string(window) + epilogue.attributes(); }
  std::vector<Type> infer(const std::vector<Type>& inputs) const override;
  void evaluate(Evaluation& evaluation) const override;
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  std::shared_ptr<WithEpilogue> clone() const override { return std::make_shared<Pool>(*this); }
};

/// `x` is [batch, space..., channels], and so is the result.
Value pool(Value x, Pooling pooling, const Window& window);

} // namespace ingot::translator
