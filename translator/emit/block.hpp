// Prints the steps of one plan as a block of statements.
#pragma once

#include <set>
#include <span>

#include "emit/code.hpp"
#include "emit/layer.hpp"
#include "emit/weights.hpp"

namespace ingot::translator {

/// What all blocks of a generated function share.
struct Emission {
  explicit Emission(const Options& chosen) : options(chosen), weights(chosen) {}

  /// `wanted`, or that with a number if it is taken.
  std::string unique(const std::string& wanted);
  /// Adds the header that declares an element type.
  std::string_view type_name(DType dtype);

  const Options& options;
  Weights weights;
  Code code;
  std::set<std::string> includes;
  /// From their text to their names.
  std::map<std::string, std::string> definitions;
  std::string definition_text;
  Report report;
  /// Whether the workspace holds elements of several types in turn.
  bool mixes_types = false;
  bool multiplies_bytes = false;
  /// Of the layers so far that are small enough to be inlined.
  int64_t inlined_cost = 0;

private:
  std::map<std::string, int> names_;
};

class BlockWriter {
public:
  /// `inputs` and `outputs` are pointers, and `offset` is where the plan's part of the workspace starts.
  BlockWriter(Emission& shared, const Plan& steps, std::vector<std::string> inputs, std::vector<std::string> outputs,
              int64_t offset = 0, const BlockWriter* outer = nullptr);

  void write();

  /// Gives a named size its variable.
  std::string name_size(const Symbol& symbol);
  /// Declares what the expression needs, so ask before starting the statement that uses it.
  std::string number(const Dim& dim);
  std::string pointer(size_t buffer);
  /// A pointer to a constant of the current step.
  std::string weight(const Tensor& tensor);
  int64_t offset_of(size_t buffer) const { return offset_ + plan.buffers[buffer].offset; }

  /// The sizes that were declared since the matching enter_scope() go out of sight.
  void enter_scope();
  void leave_scope();

  Emission& unit;
  const Plan& plan;

private:
  std::string spell(const Symbol& symbol);
  void write_stage(std::span<const Step> steps);
  void write_step(const Step& step);
  void declare(size_t buffer, const std::string& name);
  LayerReport describe(const Step& step) const;

  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;
  int64_t offset_;
  int64_t depth_;
  bool is_staged_;
  std::string stem_;
  std::map<size_t, std::string> pointers_;
  /// The buffers whose pointers are in sight.
  std::set<size_t> declared_;
  /// The number of each step's first layer.
  std::vector<size_t> first_layers_;
  /// From symbols' names to variables, for each open scope.
  std::vector<std::map<std::string, std::string>> sizes_{1};
};

} // namespace ingot::translator
