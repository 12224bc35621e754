#include "ops/text/text.hpp"

#include "ingot/core/string.hpp"
#include "ir/builder.hpp"
#include "ir/limits.hpp"
#include "ops/named_op.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/text/regex_automaton.hpp"
#include "ops/text/text_evaluators.hpp"

namespace ingot::translator {
namespace {

static_assert(sizeof(String) == limits::string_bytes);

void require_strings(Value x) {
  if (x.dtype() != DType::string) fail("expected strings, not {}", to_string(x.dtype()));
}

Value text_constant(Graph& graph, const std::string& text) { return graph.add_constant(Tensor::of_strings({text})); }

DType widest_of_its_kind(DType dtype) {
  if (is_float(dtype) || dtype == DType::boolean) return DType::f64;
  return dtype == DType::u64 ? DType::u64 : DType::i64;
}

Value change_case(Value x, std::string_view to, void (*evaluator)(Evaluation&)) {
  require_strings(x);
  return add_operation({.name = "change_case",
                        .results = {x.type()},
                        .evaluator = evaluator,
                        .attributes = {{"to", to}},
                        .in_place = true},
                       {x})[0];
}

/// Adds an operation that fills `room` pieces for each string, and keeps as many as the fullest has.
Pieces cut_up(Value x, Operation operation, Values tables, int64_t room) {
  require_strings(x);
  const Dim count = element_count(x.shape());
  operation.results = {{DType::string, {count, room}}, {DType::i64, {count}}};
  tables.insert(tables.begin(), reshape(x, {count}));
  const Values results = add_operation(std::move(operation), tables);

  Shape shape = x.shape();
  shape.push_back(count == 0 ? 0 : measure(maximum(reduce(results[1], Fold::max, {0}), 0), 0, room, "pieces"));
  return {reshape(slice(results[0], 1, 0, shape.back()), shape), reshape(results[1], x.shape())};
}

Values automaton_tables(Graph& graph, const std::string& pattern) {
  const AutomatonTables tables = compile_pattern(pattern);
  return {graph.add_constant(tables.columns), graph.add_constant(tables.moves)};
}

} // namespace

Value cast_text(Value x, DType to) {
  if (x.dtype() == to) return x;
  if (to == DType::string)
    return add_operation({"print_numbers", {{to, x.shape()}}, evaluate_print_numbers},
                         {cast(x, widest_of_its_kind(x.dtype()))})[0];
  return cast(add_operation({"parse_numbers", {{widest_of_its_kind(to), x.shape()}}, evaluate_parse_numbers}, {x})[0],
              to);
}

Value join_strings(Value a, Value b) {
  require_strings(a);
  require_strings(b);
  const Shape shape = broadcast_shapes({a.shape(), b.shape()});
  return add_operation({.name = "join_strings",
                        .results = {{DType::string, shape}},
                        .evaluator = evaluate_join_strings,
                        .in_place = true},
                       {expand(a, shape), expand(b, shape)})[0];
}

Value to_lower_case(Value x) { return change_case(x, "lower", evaluate_lower_case); }
Value to_upper_case(Value x) { return change_case(x, "upper", evaluate_upper_case); }

Pieces split_strings(Value x, const std::string& delimiter, std::optional<int64_t> most_cuts) {
  const auto possible = static_cast<int64_t>(String::capacity / (delimiter.empty() ? 2 : delimiter.size()));
  return cut_up(x, {"split_strings", {}, evaluate_split_strings}, {text_constant(x.graph(), delimiter)},
                std::min(possible, most_cuts.value_or(possible)) + 1);
}

Value match_whole(Value x, const std::string& pattern) {
  require_strings(x);
  const Values tables = automaton_tables(x.graph(), pattern);
  return add_operation({"match_whole", {{DType::boolean, x.shape()}}, evaluate_match_whole},
                       {x, tables[0], tables[1]})[0];
}

Pieces find_tokens(Value x, const Tokenizing& how) {
  if (how.least_characters < 1) fail("a token must have at least one character, not {}", how.least_characters);
  const auto evaluator = [how](Evaluation& e) { evaluate_find_tokens(e, how); };
  Values tables = automaton_tables(x.graph(), how.pattern);
  tables.push_back(text_constant(x.graph(), how.filler));
  const int64_t room = static_cast<int64_t>(String::capacity) / how.least_characters + (how.marks ? 2 : 0);
  return cut_up(x,
                {"find_tokens",
                 {},
                 evaluator,
                 {{"between", how.between}, {"least_characters", how.least_characters}, {"marks", how.marks}}},
                tables, room);
}

} // namespace ingot::translator
