// The kernel of each NamedOp, and how its call is spelled.
#include "ops/named_op.hpp"

#include <algorithm>

#include "emit/layer.hpp"
#include "emit/literals.hpp"

namespace ingot::translator {
namespace {

/// Prints as `function([threads,] inputs..., outputs..., arguments... [, scratch])`, with each tensor as a view. In
/// the function and the arguments, `{name}` stands for the attribute of that name.
struct KernelCall {
  enum Flag : uint8_t { returns_status = 1, takes_threads = 2 };

  std::string_view header; ///< Below ingot/kernels/.
  std::string_view function;
  std::vector<std::string_view> arguments{};
  int flags = 0;
};

const std::map<std::string_view, KernelCall>& kernel_calls() {
  using enum KernelCall::Flag;
  // clang-format off
  static const std::map<std::string_view, KernelCall> calls{
      {"determinant", {"dense/determinant.hpp", "determinant"}},

      {"copy_bytes", {"indexing/reinterpret.hpp", "copy_bytes"}},
      {"cumulate", {"indexing/cumulate.hpp", "cumulate<Merge::{merge}>", {"Scan::{scan}", "Direction::{direction}"}}},
      {"flatten_indices", {"indexing/gather.hpp", "flatten_indices", {"{shape}"}, returns_status}},
      {"gather_elements", {"indexing/gather.hpp", "gather_elements<{axis}>", {}, returns_status}},
      {"scatter", {"indexing/scatter.hpp", "scatter<Merge::{merge}>", {}, returns_status}},
      {"scatter_elements", {"indexing/scatter.hpp", "scatter_elements<{axis}, Merge::{merge}>", {}, returns_status}},
      {"nonzero", {"indexing/nonzero.hpp", "nonzero"}},
      {"unique", {"indexing/nonzero.hpp", "unique", {"GroupOrder::{order}"}}},
      {"top_k", {"indexing/top_k.hpp", "top_k<Keep::{keep}>"}},
      {"sequence_insert", {"indexing/ragged.hpp", "sequence_insert", {"{position}", "{length}"}}},
      {"sequence_erase", {"indexing/ragged.hpp", "sequence_erase", {"{position}", "{length}"}}},
      {"joined_extents", {"indexing/ragged.hpp", "joined_extents", {"{axis}"}, returns_status}},
      {"concat_from_sequence", {"indexing/ragged.hpp", "concat_from_sequence"}},

      {"pack_bits", {"integer/bit_packing.hpp", "pack_bits<{bits}>"}},
      {"unpack_bits", {"integer/bit_packing.hpp", "unpack_bits<{bits}>"}},

      {"forest", {"ml/forest.hpp",
                  "forest<ForestFormat<{dtype}, Aggregate::{aggregate}, {group_size}, {leaf_width}, {column_bits}>>",
                  {}, takes_threads}},
      {"swept_forest", {"ml/forest_sweep.hpp",
                        "swept_forest<ForestFormat<{dtype}, Aggregate::{aggregate}, {group_size}, {leaf_width}, "
                        "{column_bits}>>",
                        {"{least_rows}"}, takes_threads}},
      {"pairwise_probabilities", {"ml/pairwise_probabilities.hpp", "pairwise_probabilities"}},

      {"fft", {"signal/fft.hpp", "fft"}},
      {"draw_uniform", {"signal/random.hpp", "draw_uniform", {"{stream}"}}},
      {"sample_classes", {"signal/random.hpp", "sample_classes"}},

      {"match_whole", {"text/automaton.hpp", "match_whole"}},
      {"find_tokens", {"text/automaton.hpp", "find_tokens", {"{between}", "{least_characters}", "{marks}"}}},
      {"change_case", {"text/letter_case.hpp", "change_case", {"LetterCase::{to}"}, returns_status}},
      {"count_ngrams", {"text/lookup.hpp", "count_ngrams", {"{alphabet}", "{max_skip}"}}},
      {"find_numbers", {"text/lookup.hpp", "find_numbers"}},
      {"find_words", {"text/lookup.hpp", "find_words"}},
      {"parse_numbers", {"text/numbers.hpp", "parse_numbers", {}, returns_status}},
      {"print_numbers", {"text/numbers.hpp", "print_numbers"}},
      {"join_strings", {"text/pieces.hpp", "join_strings", {}, returns_status}},
      {"split_strings", {"text/pieces.hpp", "split_strings"}},

      {"align_regions", {"vision/regions_of_interest.hpp", "align_regions<Merge::{merge}>", {"{samples}"},
                         returns_status | takes_threads}},
      {"max_pool_regions", {"vision/regions_of_interest.hpp", "max_pool_regions", {}, returns_status | takes_threads}},
      {"sample", {"vision/sample.hpp", "sample<Interpolation::{interpolation}, Padding::{padding}>", {},
                  takes_threads}},
      {"suppress_non_maxima", {"vision/suppress.hpp", "suppress_non_maxima",
                               {"BoxFormat::{box_format}", "{has_score_threshold}"}}},
  };
  // clang-format on
  return calls;
}

struct Spell {
  Layer& layer;

  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(int64_t number) const { return element_literal(Tensor::of_integers({number}), 0); }
  std::string operator()(const Dim& size) const { return layer.extent(size); }
  std::string operator()(const Shape& sizes) const { return layer.dims(sizes); }
  std::string operator()(DType dtype) const { return std::string(cpp_name(dtype)); }
  std::string operator()(std::string_view choice) const { return std::string(choice); }
};

std::string with_attributes(std::string_view pattern, const Operation& operation, Layer& layer) {
  std::string result;
  for (size_t open = pattern.find('{'); open != std::string_view::npos; open = pattern.find('{')) {
    const size_t close = pattern.find('}');
    const std::string_view name = pattern.substr(open + 1, close - open - 1);
    const auto attribute = std::ranges::find(operation.attributes, name, &Operation::Attribute::name);
    if (attribute == operation.attributes.end())
      throw std::logic_error(text("{} has no attribute {}", operation.name, name));
    result.append(pattern.substr(0, open)).append(std::visit(Spell{layer}, attribute->value));
    pattern.remove_prefix(close + 1);
  }
  return result.append(pattern);
}

void emit_named_op(const NamedOp& op, Layer& layer) {
  const Operation& operation = op.operation;
  const auto found = kernel_calls().find(operation.name);
  if (found == kernel_calls().end()) throw std::logic_error(text("there is no kernel for {}", operation.name));
  const KernelCall& call = found->second;

  std::vector<std::string> arguments;
  if ((call.flags & KernelCall::takes_threads) != 0) arguments.push_back(Layer::threads());
  for (size_t i = 0; i < layer.node().inputs.size(); ++i) arguments.push_back(layer.in(i));
  for (size_t i = 0; i < operation.results.size(); ++i) arguments.push_back(layer.out(i));
  for (const std::string_view argument : call.arguments)
    arguments.push_back(with_attributes(argument, operation, layer));
  if (operation.scratch) arguments.push_back(layer.scratch());

  layer.include(text("ingot/kernels/{}", call.header));
  const std::string function = with_attributes(call.function, operation, layer);
  if ((call.flags & KernelCall::returns_status) != 0) {
    layer.try_call(function, arguments);
  } else {
    layer.call(function, arguments);
  }
}

} // namespace

void add_named_op_layers(Emitters& emitters) { emitters.add<NamedOp>(emit_named_op); }

} // namespace ingot::translator
