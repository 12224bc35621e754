// Prints one step of a plan. An emitter writes declarations and calls; all arithmetic is in the kernels.
#pragma once

#include <typeindex>

#include "plan/plan.hpp"

namespace ingot::translator {

class BlockWriter;

/// The text lands inside namespace ingot, so the library's names need no prefix.
class Layer {
public:
  Layer(BlockWriter& block, const Step& step) : block_(block), step_(step) {}

  const Node& node() const { return *step_.node; }
  const Options& options() const;
  const Place& input(size_t index) const { return step_.inputs.at(index); }
  const Place& output(size_t index = 0) const { return step_.outputs.at(index); }

  // Tensors

  /// "view<8, 16>(conv_3)", with run-time extents and strides where it has any.
  std::string view(const Place& place);
  /// The same elements under another shape. It always exists for a dense place.
  std::string view(const Place& place, const Shape& shape);
  std::string in(size_t index) { return view(input(index)); }
  std::string out(size_t index = 0) { return view(output(index)); }
  /// To the first element.
  std::string pointer(const Place& place);
  /// A pointer to a read-only table that is no operand.
  std::string constant(const Tensor& tensor);
  /// A `void*` to the primitive's scratch bytes, or "nullptr" if it has none.
  std::string scratch();
  /// A Serial or an Executor.
  static std::string threads() { return "threads"; }
  /// For a kernel that inlines its work on a few elements, at the `cost` of a MapProgram: whether the model has had
  /// its share of that, so that the kernel is to be given OutOfLine{}.
  bool must_call(int64_t cost);

  // Sizes

  /// "8_c", or "UpTo<256>{n_seq}" for a size, which must not be negative.
  std::string extent(const Dim& dim);
  /// "dims(8_c, UpTo<256>{n_seq})"
  std::string dims(const Shape& shape);
  /// An expression of type Index, or a plain number.
  std::string number(const Dim& dim);
  /// Declares a named size for the rest of the block, and gives its variable.
  std::string define_size(const SymbolPtr& symbol, const std::string& expression);

  // Text

  /// "ingot/kernels/conv.hpp"
  void include(const std::string& header);
  /// Asks for the builds that have dot products of bytes.
  void multiplies_bytes();
  /// Adds a definition before the function, once for each distinct text, and gives its name. `$` stands for the name.
  std::string define(const std::string& stem, const std::string& definition);
  /// A name for a local variable that no other has.
  std::string variable(const std::string& stem);

  void call(const std::string& kernel, const std::vector<std::string>& arguments);
  /// For a kernel that returns a Status.
  void try_call(const std::string& kernel, const std::vector<std::string>& arguments);
  /// Ends the run with `status` if `condition` holds.
  void fail_if(const std::string& condition, Status status);
  void statement(const std::string& line);
  /// Opens and closes a block: open("if (x)"), reopen("else"), close().
  void open(const std::string& head);
  void reopen(const std::string& head);
  void close();

  /// Prints the steps of a body into the open block. It reads and writes dense tensors at the given pointers; that of
  /// a carried input is ignored.
  void body(size_t index, const std::vector<std::string>& inputs, const std::vector<std::string>& outputs);

private:
  /// The arguments of in_layer() before the status, unless the model leaves no word of its failures.
  std::optional<std::string> failure_note();

  BlockWriter& block_;
  const Step& step_;
};

/// Each file emit/layers/NAME.cpp defines `void add_NAME_layers(Emitters&)`, which the build finds.
class Emitters {
public:
  /// `emitter` takes (const P&, Layer&).
  template <class P, class Emitter> void add(Emitter emitter) {
    table_[typeid(P)] = [emitter](Layer& layer) { emitter(static_cast<const P&>(*layer.node().primitive), layer); };
  }

  static void emit(Layer& layer);

private:
  std::map<std::type_index, std::function<void(Layer&)>> table_;
};

} // namespace ingot::translator
