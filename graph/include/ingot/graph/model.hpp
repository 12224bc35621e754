// Whole models: made from expressions or read from files; called, evaluated, saved or translated.
#pragma once

#include "ingot/graph/composition.hpp"

namespace ingot::graph {

namespace detail {
struct ModelData;
}

class Model {
public:
  /// The outputs, for one argument for each input.
  Vars call(const Vars& arguments) const;
  /// For a model with one output.
  Var operator()(const std::convertible_to<Var> auto&... arguments) const { return only(call({arguments...})); }

  /// Computes the outputs now, without a compiler.
  std::vector<Array> evaluate(const Feeds& inputs = {}) const;

  /// The bytes of an .onnx file.
  std::string serialize() const;

private:
  friend struct VarAccess;
  Model() = default;
  static Var only(const Vars& outputs);
  std::shared_ptr<const detail::ModelData> data_;
};

struct Output {
  std::string name;
  Var value;
};

struct ExportOptions {
  /// At least 14. By default, default_opset or the latest that a part of the model asks for.
  std::optional<int> opset{};
  /// By default, those that the outputs need, in the order in which they were made.
  Vars inputs{};
  bool inline_functions = false;
  std::map<std::string, std::string> metadata{};
};

/// The model passes ONNX's full check.
Model to_onnx(const std::vector<Output>& outputs, const ExportOptions& options = {});

Model load(const std::string& path);
void save(const Model& model, const std::string& path);

/// A dimension that is fixed, or chosen at run time between two bounds.
struct Range {
  int64_t lower;
  int64_t upper = lower;
};

/// As the flags of `ingot compile`.
struct CompileOptions {
  std::string name = "net";
  std::map<std::string, Range> dims{};
  /// From an output to the input that it feeds on the next run. A * on both sides pairs many.
  std::map<std::string, std::string> states{};
  std::optional<int64_t> max_iterations{};
  std::vector<std::string> custom_ops{};
  bool optimize_size = false;
  bool c_api = false;
};

struct Compiled {
  std::vector<std::string> files;
  /// The kernel of each layer.
  std::vector<std::string> kernels;
  int64_t workspace_bytes;
  /// The notes and warnings that `ingot compile` would print.
  std::vector<std::string> remarks;
};

/// Writes NAME.hpp, and what belongs to it, into `folder`.
Compiled compile(const Model& model, const std::string& folder, const CompileOptions& options = {});

} // namespace ingot::graph
