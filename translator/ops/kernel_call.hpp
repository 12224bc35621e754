// An operation that has a kernel to itself, and that no pass needs to understand.
#pragma once

#include <variant>

#include "ir/graph.hpp"

namespace ingot::translator {

/// Prints as `name([threads,] inputs..., outputs..., settings... [, scratch])`, with each tensor as a view.
struct Kernel {
  /// C++ text that the translator chose, such as an enumerator. Never text from a model.
  struct Code {
    std::string text;
  };
  /// A Dim prints as an extent, a Shape as dims(...), and the others as literals of their type.
  using Setting = std::variant<bool, int64_t, float, double, Dim, Shape, Code>;
  /// The layouts that a kernel takes.
  enum class Access : uint8_t { dense, unit_inner_stride, any };

  std::string name;   ///< With its template arguments, if it has any.
  std::string header; ///< "ingot/kernels/indexing/top_k.hpp"
  std::vector<Type> results;
  /// Calls are merged if their names, settings, results and inputs agree, so it must depend on nothing else.
  std::function<void(Evaluation&)> evaluator;
  std::vector<Setting> settings{};
  /// If set, the last argument is a `void*` to this many bytes.
  std::optional<int64_t> scratch{};
  Dim work = 0; ///< Multiply-adds.
  Access reads = Access::dense;
  Access writes = Access::dense;
  bool returns_status = false;
  bool takes_threads = false;
  bool in_place = false; ///< Whether output 0 may be input 0.
};

struct KernelCall final : Primitive {
  Kernel kernel;

  explicit KernelCall(Kernel called) : kernel(std::move(called)) {}
  std::string_view name() const override { return std::string_view(kernel.name).substr(0, kernel.name.find('<')); }
  std::string attributes() const override;
  std::vector<Type> infer(const std::vector<Type>& /*inputs*/) const override { return kernel.results; }
  void evaluate(Evaluation& evaluation) const override { kernel.evaluator(evaluation); }
  bool can_fold() const override;
  Dim multiply_adds(const Node& /*node*/) const override { return kernel.work; }
  bool accepts_input(const Node& node, size_t index, const Layout& layout) const override;
  bool accepts_output(const Node& node, size_t index, const Layout& layout) const override;
  bool may_overwrite(const Node& /*node*/, size_t index) const override { return kernel.in_place && index == 0; }
  int64_t scratch_bytes(const Node& /*node*/) const override { return kernel.scratch.value_or(0); }
};

/// Adds the call to the graph of its inputs, of which there is at least one.
Values call_kernel(Kernel kernel, const Values& inputs);

} // namespace ingot::translator
