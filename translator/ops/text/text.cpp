#include "ops/text/text.hpp"

#include "ingot/kernels/text/automaton.hpp"
#include "ingot/kernels/text/letter_case.hpp"
#include "ingot/kernels/text/numbers.hpp"
#include "ir/builder.hpp"
#include "ir/limits.hpp"
#include "ops/kernel_views.hpp"
#include "ops/named_op.hpp"
#include "ops/reduction/reduce.hpp"
#include "ops/text/regex_automaton.hpp"

namespace ingot::translator {
namespace {

static_assert(sizeof(String) == limits::string_bytes);

void require_strings(Value x) {
  if (x.dtype() != DType::string) fail("expected strings, not {}", to_string(x.dtype()));
}

Value text_constant(Graph& graph, const std::string& text) { return graph.add_constant(Tensor::of_strings({text})); }

/// Calls `use` with a number of the widest type of the kind, and that type's name.
template <class Use> Value with_widest(DType dtype, Use use) {
  if (is_float(dtype) || dtype == DType::boolean) return use(double{}, DType::f64);
  return dtype == DType::u64 ? use(uint64_t{}, DType::u64) : use(int64_t{}, DType::i64);
}

Value change_case(Value x, LetterCase to) {
  require_strings(x);
  const auto evaluator = [to](Evaluation& e) {
    const Status status = ingot::change_case(flat_view<String>(e.inputs[0]), flat_view<String>(e.outputs[0]), to);
    if (status != Status::ok) fail(status, "a string has more than {} bytes in the other case", String::capacity);
  };
  return add_operation({.name = "change_case",
                        .results = {x.type()},
                        .evaluator = evaluator,
                        .attributes = {{"to", to == LetterCase::lower ? "lower" : "upper"}},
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
  Operation operation{"print_numbers", {{to, x.shape()}}, {}};
  if (to == DType::string) {
    return with_widest(x.dtype(), [&]<class T>(T, DType widest) {
      operation.evaluator = [](Evaluation& e) {
        print_numbers(flat_view<T>(e.inputs[0]), flat_view<String>(e.outputs[0]));
      };
      return add_operation(operation, {cast(x, widest)})[0];
    });
  }
  return with_widest(to, [&]<class T>(T, DType widest) {
    operation.name = "parse_numbers";
    operation.results[0].dtype = widest;
    operation.evaluator = [](Evaluation& e) {
      const Status status = parse_numbers(flat_view<String>(e.inputs[0]), flat_view<T>(e.outputs[0]));
      if (status != Status::ok) fail(status, "a string is not a number");
    };
    return cast(add_operation(operation, {x})[0], to);
  });
}

Value join_strings(Value a, Value b) {
  require_strings(a);
  require_strings(b);
  const Shape shape = broadcast_shapes({a.shape(), b.shape()});
  const auto evaluator = [](Evaluation& e) {
    const Status status = ingot::join_strings(flat_view<String>(e.inputs[0]), flat_view<String>(e.inputs[1]),
                                              flat_view<String>(e.outputs[0]));
    if (status != Status::ok) fail(status, "a joined string has more than {} bytes", String::capacity);
  };
  return add_operation(
      {.name = "join_strings", .results = {{DType::string, shape}}, .evaluator = evaluator, .in_place = true},
      {expand(a, shape), expand(b, shape)})[0];
}

Value to_lower_case(Value x) { return change_case(x, LetterCase::lower); }
Value to_upper_case(Value x) { return change_case(x, LetterCase::upper); }

Pieces split_strings(Value x, const std::string& delimiter, std::optional<int64_t> most_cuts) {
  const auto possible = static_cast<int64_t>(String::capacity / (delimiter.empty() ? 2 : delimiter.size()));
  const auto evaluator = [](Evaluation& e) {
    ingot::split_strings(flat_view<String>(e.inputs[0]), flat_view<String>(e.inputs[1]),
                         matrix_view<String>(e.outputs[0]), flat_view<int64_t>(e.outputs[1]));
  };
  return cut_up(x, {"split_strings", {}, evaluator}, {text_constant(x.graph(), delimiter)},
                std::min(possible, most_cuts.value_or(possible)) + 1);
}

Value match_whole(Value x, const std::string& pattern) {
  require_strings(x);
  const auto evaluator = [](Evaluation& e) {
    ingot::match_whole(flat_view<String>(e.inputs[0]), flat_view<uint8_t>(e.inputs[1]),
                       matrix_view<uint16_t>(e.inputs[2]), flat_view<bool>(e.outputs[0]));
  };
  const Values tables = automaton_tables(x.graph(), pattern);
  return add_operation({"match_whole", {{DType::boolean, x.shape()}}, evaluator}, {x, tables[0], tables[1]})[0];
}

Pieces find_tokens(Value x, const Tokenizing& how) {
  if (how.least_characters < 1) fail("a token must have at least one character, not {}", how.least_characters);
  const auto evaluator = [how](Evaluation& e) {
    ingot::find_tokens(flat_view<String>(e.inputs[0]), flat_view<uint8_t>(e.inputs[1]),
                       matrix_view<uint16_t>(e.inputs[2]), flat_view<String>(e.inputs[3]),
                       matrix_view<String>(e.outputs[0]), flat_view<int64_t>(e.outputs[1]), how.between,
                       how.least_characters, how.marks);
  };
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
