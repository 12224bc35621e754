#include "lower/narrow_weights.hpp"

#include "ir/lineage.hpp"
#include "lower/layers/expand_depthwise.hpp"
#include "lower/layers/widening.hpp"
#include "ops/elementwise/map_program.hpp"
#include "ops/indexing/gather.hpp"
#include "ops/indexing/view.hpp"
#include "passes/rewriter.hpp"
#include "target/target.hpp"
#include "weights/layouts/exact_halves.hpp"

namespace ingot::translator {
namespace {

/// A table or an elementwise operand with fewer elements would save less than the conversion adds to the code.
constexpr int64_t least_elements = 256;
/// Converting a weight in each tile takes a slot from the multiply-adds on many processors. From this many uses on,
/// it is cheaper to convert it once, into the workspace.
constexpr int64_t least_uses_to_widen = 512;

/// A constant, or a view of one, at its stored type. No value if that is its own, or if it is too small.
Value as_stored(Value x, int64_t least_count = 1) {
  if (x.from<ViewPrimitive>() != nullptr) {
    const Value whole = as_stored(x.operand(0), least_count);
    return whole ? x.graph().add(x.node->primitive, {whole})[0] : Value{};
  }
  return stored_type(x) != x.dtype() && x.constant()->count() >= least_count ? cast(x, stored_type(x)) : Value{};
}

Value widened(Value narrow) { return narrow.graph().add(WidenNumbers(), {narrow})[0]; }

/// The operands that a layer's kernel can read at any stored type.
std::vector<size_t> weight_operands(const Node& node) {
  if (const auto* pair = node.as<ExpandDepthwise>()) return {1, pair->filters_input()};
  const bool has_weights = node.as<MatMul>() != nullptr || node.as<DirectConv>() != nullptr ||
                           node.as<DepthwiseConv>() != nullptr || node.as<PanelRecurrent>() != nullptr ||
                           node.as<PanelGather>() != nullptr;
  return has_weights ? std::vector<size_t>{1} : std::vector<size_t>{};
}

bool is_worth_widening(const Node& node, const Target& target) {
  if (target.minimizes_ram || node.as<DepthwiseConv>() != nullptr || node.as<PanelRecurrent>() != nullptr) return false;
  // The sizes of a run may be the smallest, as when a language model makes one token.
  return node.primitive->multiply_adds(node).lower() / least_uses_to_widen >=
         element_count(node.inputs[1].shape()).upper();
}

std::optional<Values> narrow_layer(Node& node, const Target& target) {
  Values inputs = node.inputs;
  for (const size_t index : weight_operands(node)) {
    // A gap is a weight of -0, which int8 lacks. float16 holds that and every int8.
    const bool has_gaps = node.as<Conv>() != nullptr && node.as<Conv>()->has_gaps;
    const Value narrow = has_gaps && stored_type(inputs[index]) == DType::i8 ? cast(inputs[index], DType::f16)
                                                                             : as_stored(inputs[index]);
    if (narrow) inputs[index] = index == 1 && is_worth_widening(node, target) ? widened(narrow) : narrow;
  }
  // Tiles read their left operand one number at a time.
  if (node.as<MatMul>() != nullptr && inputs[0].constant() != nullptr) {
    if (const Value narrow = as_stored(inputs[0], least_elements)) inputs[0] = widened(narrow);
  }
  if (inputs == node.inputs) return std::nullopt;
  return node.graph->add(node.primitive, inputs);
}

/// Narrows the inputs from `first` on, which are the program's last operands, and has the program widen them.
bool narrow_operands(MapProgram& program, size_t operand_count, Values& inputs, size_t first) {
  if (program.empty() || !runs_on_vectors(program)) return false;
  const Values before = inputs;
  const size_t first_operand = operand_count - (inputs.size() - first);
  ProgramBuilder builder;
  std::vector<size_t> steps;
  for (size_t i = 0; i < first_operand; ++i) steps.push_back(builder.operand(i, DType::f32));
  for (size_t i = first; i < inputs.size(); ++i) {
    const Value narrow = as_stored(inputs[i], least_elements);
    if (narrow) inputs[i] = narrow;
    const size_t step = builder.operand(steps.size(), inputs[i].dtype());
    steps.push_back(narrow ? builder.add({MapOp::cast, DType::f32, {step}}) : step);
  }
  if (inputs == before) return false;
  program = builder.finish(builder.call(program, steps));
  return true;
}

Value narrow_elementwise(Value x) {
  Values inputs = x.node->inputs;
  if (const auto* map = x.from<Map>()) {
    MapProgram program = map->program;
    return narrow_operands(program, inputs.size(), inputs, 0) ? x.graph().add(Map(program), inputs)[0] : Value{};
  }
  const auto* layer = x.from<WithEpilogue>();
  if (layer == nullptr || layer->epilogue.operand_count() == 0) return {};
  const std::shared_ptr<WithEpilogue> copy = layer->clone();
  const bool changed = narrow_operands(copy->epilogue.program, layer->epilogue.operand_count() + 1, inputs,
                                       layer->own_inputs(inputs.size()));
  return changed ? x.graph().add(PrimitivePtr(copy), inputs)[0] : Value{};
}

void count_stored_bytes(const Graph& graph, int64_t& all, int64_t& narrow) {
  for (const std::unique_ptr<Node>& node : graph.nodes()) {
    for (const Graph* body : node->primitive->bodies()) count_stored_bytes(*body, all, narrow);
    if (node->as<BlockFilters>() != nullptr) narrow += node->inputs[0].constant()->byte_count();
    if (node->types.size() != 1 || node->output().constant() == nullptr) continue;
    const DType stored = stored_type(node->output());
    const int64_t bytes = node->output().constant()->count() * byte_size(stored);
    all += bytes;
    narrow += stored != node->types[0].dtype ? bytes : 0;
  }
}

} // namespace

bool narrow_tables(Graph& graph, const Options& /*options*/) {
  return rewrite(graph, value_rule([](Value x) {
                   const Value table = x.from<Gather>() != nullptr ? as_stored(x.operand(0), least_elements) : Value{};
                   return table ? cast(x.graph().add(x.node->primitive, {table, x.operand(1)})[0], x.dtype()) : Value{};
                 }));
}

bool find_narrow_weights(Model& model, const Options& options) {
  // A product that reads each weight for one token waits for memory, and smaller ones stay in cache.
  constexpr int64_t least_weights = 1 << 16;
  if (!target_of(options).knows_weights || std::ranges::none_of(model.inputs, &Port::is_cache)) return false;
  return rewrite(*model.graph, value_rule([](Value x) {
    if (x.from<PanelMatMul>() == nullptr && x.from<PanelGather>() == nullptr) return Value{};
    const int64_t weights = element_count(x.operand(1).shape()).upper();
    if (weights < least_weights || x.node->primitive->multiply_adds(*x.node).lower() > weights) return Value{};
    Values inputs = x.node->inputs;
    inputs[1] = in_exact_halves(inputs[1]);
    return inputs != x.node->inputs ? x.graph().add(x.node->primitive, inputs)[0] : Value{};
  }));
}

bool narrow_weights(Graph& graph, const Options& options) {
  const Target target = target_of(options);
  const bool changed = rewrite(graph, [&](Node& node) { return narrow_layer(node, target); });
  return rewrite(graph, value_rule(narrow_elementwise)) || changed;
}

std::optional<int64_t> narrow_weight_bytes(const Graph& graph) {
  int64_t all = 0;
  int64_t narrow = 0;
  count_stored_bytes(graph, all, narrow);
  return 2 * narrow > all ? std::optional(all) : std::nullopt;
}

} // namespace ingot::translator
