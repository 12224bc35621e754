// One ONNX node as an operator's rule sees it, and the table of those rules. A node is refused if its rule leaves an
// input or attribute unread. Asking whether one is there does not read it.
#pragma once

#include <set>

#include "frontend/common/datum.hpp"
#include "ir/builder.hpp"

namespace onnx {
class AttributeProto;
class NodeProto;
} // namespace onnx

namespace ingot::translator {

struct Model;
struct Options;
class Scope;

class Call {
public:
  Call(Scope& scope, const onnx::NodeProto& node, int64_t opset, Data inputs);

  /// The version of the node's domain that the model imports.
  int64_t opset() const { return opset_; }
  const std::string& op() const;
  Graph& graph() const;
  Value constant(Tensor tensor) const { return graph().add_constant(std::move(tensor)); }

  // Inputs and outputs

  size_t input_count() const { return inputs_.size(); }
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index]; }
  /// A tensor that must be there. 16-bit floats arrive as float32.
  Value operator[](size_t index) const;
  /// No value if it is left out.
  Value optional(size_t index) const { return has_input(index) ? (*this)[index] : Value{}; }
  Values inputs(size_t first = 0) const;
  /// Any kind of input, which may be left out.
  Datum datum(size_t index) const;
  /// All of them.
  const Data& data() const;
  /// The type that the model means, so perhaps float16.
  DType declared_dtype(size_t index) const;

  size_t output_count() const;
  bool wants_output(size_t index) const;
  /// What the file says of an output's extents, if anything. It may be wrong.
  std::optional<std::vector<std::optional<int64_t>>> declared_shape(size_t output) const;

  // Inputs that have to be known when translating. If not, the error names the inputs to bind with --const.

  const Tensor& known(size_t index) const;
  /// The number of elements.
  int64_t known_length(size_t index) const;
  /// The same for a list with an entry for each of some axes, which the limit on axes keeps short.
  int64_t axis_list_length(size_t index) const;
  Ints known_axis_list(size_t index) const;
  /// The only element.
  int64_t known_integer(size_t index) const;
  /// An axis list of constants, or of sizes that follow from shapes.
  std::vector<Dim> sizes(size_t index) const;
  [[noreturn]] void refuse_unknown(size_t index) const;

  // Attributes. One that is left out takes the fallback if one is given, or else the schema's default.

  bool has(const std::string& name) const;
  int64_t integer(const std::string& name, std::optional<int64_t> fallback = {}) const;
  /// Must be 0 or 1.
  bool flag(const std::string& name, std::optional<int64_t> fallback = {}) const;
  double real(const std::string& name, std::optional<double> fallback = {}) const;
  std::string string(const std::string& name, std::optional<std::string> fallback = {}) const;
  /// A string that must be one of `choices`.
  std::string choice(const std::string& name, const std::vector<std::string>& choices,
                     std::optional<std::string> fallback = {}) const;
  Ints integers(const std::string& name, std::optional<Ints> fallback = {}) const;
  std::vector<double> reals(const std::string& name, std::optional<std::vector<double>> fallback = {}) const;
  std::vector<std::string> strings(const std::string& name,
                                   std::optional<std::vector<std::string>> fallback = {}) const;
  /// Dense or sparse.
  Tensor tensor(const std::string& name) const;
  DType dtype(const std::string& name) const;
  /// For lists such as axes, which were an attribute in early opsets and are a constant input in later ones.
  std::optional<Ints> attribute_or_input(const std::string& name, size_t index) const;

  /// For what has no bearing on this node's results, as momentum has none outside training.
  void ignore(std::initializer_list<std::string> names) const { read_attributes_.insert(names); }
  void ignore_input(size_t index) const { read_inputs_.insert(index); }
  /// After the rule. `cure` ends the message. (unread.cpp)
  void refuse_unread(std::string_view cure) const;

  /// Imports the subgraph of an attribute into `body`, which is this graph or a new child of it.
  Data import_body(const std::string& name, Graph& body, const Data& inputs) const;
  /// Expands the function that ONNX defines for this operator.
  Data expand_function() const;

  // For the rare rule that needs more.

  const onnx::NodeProto& proto() const { return node_; }
  /// Null if it is left out.
  const onnx::AttributeProto* attribute(const std::string& name) const;
  Scope& scope() const { return scope_; }
  const Options& options() const;
  Model& model() const;
  /// Tells the user something about this node.
  void warn(const std::string& message) const;

private:
  const onnx::AttributeProto& typed_attribute(const std::string& name, int type) const;

  Scope& scope_;
  const onnx::NodeProto& node_;
  int64_t opset_;
  Data inputs_;
  mutable std::set<size_t> read_inputs_;
  mutable std::set<std::string> read_attributes_;
};

/// What a rule returns: one entry for each output, or at least for those that the node names.
struct Results {
  Data data;
  // NOLINTBEGIN(google-explicit-constructor)
  Results(Value tensor) : data{tensor} {}
  Results(const Values& tensors) : data(tensors.begin(), tensors.end()) {}
  Results(Datum datum) : data{std::move(datum)} {}
  Results(Data all) : data(std::move(all)) {}
  // NOLINTEND(google-explicit-constructor)
};

struct Since {
  int64_t opset;
  std::string domain;
};

inline Since since(int64_t opset, std::string domain = "") { return {opset, std::move(domain)}; }
inline Since microsoft() { return {1, "com.microsoft"}; }

/// Each file import/ops/NAME.cpp defines `void add_NAME_ops(Operators&)`, which the build finds.
class Operators {
public:
  using Rule = std::function<Results(Call&)>;
  /// By domain and name, then by first opset.
  using Table = std::map<std::pair<std::string, std::string>, std::map<int64_t, Rule>>;

  /// A rule serves from its opset up to that of the next rule of the same name.
  void add(const std::string& name, const Since& first, Rule rule);
  const Rule* find(const std::string& domain, const std::string& name, int64_t opset) const;
  const Table& table() const { return table_; }

  static const Operators& all();

private:
  Table table_;
};

} // namespace ingot::translator
