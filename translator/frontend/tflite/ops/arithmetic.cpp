// Elementwise operators and reductions.
#include "frontend/tflite/operation.hpp"

namespace ingot::translator::tflite {
namespace {

using Formula = std::function<Ref(const Operation&, const Ref&)>;

Rules::Rule unary(const Formula& formula) {
  return [formula](const Operation& op) { op.give(formula(op, op.real(0))); };
}

Rules::Rule unary(const char* name) {
  return unary([name](const Operation& op, const Ref& x) { return op.node(name, {x}); });
}

Rules::Rule clamped(file::Activation activation) {
  return [activation](const Operation& op) { op.give(op.real(0), activation); };
}

using FusedOptions = const file::Fused* (file::Operator::*)() const;

Rules::Rule binary(const char* name, FusedOptions options = nullptr) {
  return [=](const Operation& op) {
    const file::Fused& fused = or_defaults(options != nullptr ? (op.table.*options)() : nullptr);
    op.give(op.node(name, {op.real(0), op.real(1)}), fused.activation());
  };
}

Ref squared(const Operation& op, const Ref& x) { return op.node("Mul", {x, x}); }

/// It has the sign of the divisor.
Ref floor_mod(const Operation& op, const Ref& x) {
  const Ref divisor = op.real(1);
  if (!is_float(op.dtype(0)) && !scales_of(op.tensor(0))) return op.node("Mod", {x, divisor});
  const Ref rest = op.node("Mod", {x, divisor}, {{"fmod", 1}});
  const Ref has_other_sign = op.node("Less", {op.node("Mul", {rest, op.node("Sign", {divisor})}), 0.0});
  return op.node("Where", {has_other_sign, op.node("Add", {rest, divisor}), rest});
}

Ref floor_div(const Operation& op, const Ref& x) {
  if (is_float(op.dtype(0)) || scales_of(op.tensor(0))) return op.node("Floor", {op.node("Div", {x, op.real(1)})});
  return op.node("Div", {op.node("Sub", {x, floor_mod(op, x)}), op.real(1)});
}

Ref add_all(const Operation& op, Ref sum) {
  for (size_t i = 1; i < op.inputs.size(); ++i) sum = op.node("Add", {sum, op.real(i)});
  return sum;
}

void select(const Operation& op) {
  // The older operator may take one condition for each row.
  const bool is_by_row = op.name() == "SELECT" && op.rank(0) == 1 && op.rank(1) > 1;
  const Ref condition = is_by_row ? op.node("Unsqueeze", {op.raw(0), axis_range(1, op.rank(1))}) : op.raw(0);
  op.give_raw(op.node("Where", {condition, op.moved(1), op.moved(2)}));
}

void l2_normalization(const Operation& op) {
  constexpr double least_norm = 1e-6;
  const Ref norm = op.node("Max", {op.node("ReduceL2", {op.real(0), Ints{-1}}), least_norm});
  op.give(op.node("Div", {op.real(0), norm}), or_defaults(op.table.options_as_L2Norm()).activation());
}

Ref softmax(const Operation& op, const Ref& x) {
  const double beta = or_defaults(op.table.options_as_Softmax()).value();
  return op.node("Softmax", {beta == 1 ? x : op.node("Mul", {x, beta})});
}

Rules::Rule reduction(const char* name) {
  return [name](const Operation& op) {
    std::set<int64_t> axes;
    for (const int64_t axis : op.known(1)) axes.insert(normalize_axis(axis, op.rank(0)));
    const int64_t keeps = or_defaults(op.table.options_as_KeepDims()).value();
    op.give(op.node(name, {op.real(0), Ints(axes.begin(), axes.end())},
                    {{"keepdims", keeps}, {"noop_with_empty_axes", 1}}));
  };
}

Rules::Rule position_of(const char* name) {
  return [name](const Operation& op) {
    const Ref positions = op.node(name, {op.raw(0)}, {{"axis", op.known(1, 1)[0]}, {"keepdims", 0}});
    op.give_raw(op.writer.cast(positions, dtype_of(op.result())));
  };
}

Ref cumsum(const Operation& op, const Ref& x) {
  const file::Cumsum& options = or_defaults(op.table.options_as_Cumsum());
  return op.node("CumSum", {x, Tensor::of_integers(op.known(1, 1)).reshaped({})},
                 {{"exclusive", int64_t{options.is_exclusive()}}, {"reverse", int64_t{options.is_reverse()}}});
}

void top_k(const Operation& op) {
  const Refs best = op.writer.nodes("TopK", {op.moved(0), op.indices(1)}, {}, 2);
  op.give_raw(best[0]);
  op.give_raw(op.writer.cast(best[1], dtype_of(op.result(1))), 1);
}

void add_activations(Rules& rules) {
  rules.add(14, "LOGISTIC", unary("Sigmoid"));
  rules.add(19, "RELU", clamped(file::Activation::relu));
  rules.add(20, "RELU_N1_TO_1", clamped(file::Activation::relu_n1_to_1));
  rules.add(21, "RELU6", clamped(file::Activation::relu6));
  rules.add(25, "SOFTMAX", unary(softmax));
  rules.add(28, "TANH", unary("Tanh"));
  rules.add(50, "LOG_SOFTMAX", unary("LogSoftmax"));
  rules.add(54, "PRELU", binary("PRelu"));
  rules.add(111, "ELU", unary("Elu"));
  rules.add(117, "HARD_SWISH", unary("HardSwish"));
  rules.add(
      98, "LEAKY_RELU", unary([](const Operation& op, const Ref& x) {
        return op.node("LeakyRelu", {x}, {{"alpha", double{or_defaults(op.table.options_as_LeakyRelu()).value()}}});
      }));
  rules.add(150, "GELU", unary([](const Operation& op, const Ref& x) {
              const bool is_approximate = or_defaults(op.table.options_as_IsApproximate()).value();
              return op.node("Gelu", {x}, {{"approximate", is_approximate ? "tanh" : "none"}});
            }));
  rules.add(152, "RELU_0_TO_1", unary([](const Operation& op, const Ref& x) {
              return op.node("Clip", {x, 0.0, 1.0});
            }));
}

void add_conversions(Rules& rules) {
  rules.add(53, "CAST", [](const Operation& op) { op.give_raw(op.writer.cast(op.raw(0), dtype_of(op.result()))); });
  rules.add(114, "QUANTIZE", clamped(file::Activation::none));
  rules.add(6, "DEQUANTIZE", [](const Operation& op) {
    op.give_raw(is_half(op.dtype(0)) ? op.writer.cast(op.raw(0), DType::f32) : op.real(0));
  });
}

void add_reductions(Rules& rules) {
  rules.add(11, "L2_NORMALIZATION", l2_normalization);
  rules.add(40, "MEAN", reduction("ReduceMean"));
  rules.add(48, "TOPK_V2", top_k);
  rules.add(56, "ARG_MAX", position_of("ArgMax"));
  rules.add(74, "SUM", reduction("ReduceSum"));
  rules.add(79, "ARG_MIN", position_of("ArgMin"));
  rules.add(81, "REDUCE_PROD", reduction("ReduceProd"));
  rules.add(82, "REDUCE_MAX", reduction("ReduceMax"));
  rules.add(89, "REDUCE_MIN", reduction("ReduceMin"));
  rules.add(91, "REDUCE_ANY", reduction("ReduceMax"));
  rules.add(128, "CUMSUM", unary(cumsum));
  rules.add(140, "REDUCE_ALL", reduction("ReduceMin"));
}

} // namespace

void add_arithmetic_rules(Rules& rules) {
  add_activations(rules);
  add_conversions(rules);
  add_reductions(rules);
  rules.add(8, "FLOOR", unary("Floor"));
  rules.add(47, "EXP", unary("Exp"));
  rules.add(59, "NEG", unary("Neg"));
  rules.add(66, "SIN", unary("Sin"));
  rules.add(73, "LOG", unary("Log"));
  rules.add(75, "SQRT", unary("Sqrt"));
  rules.add(76, "RSQRT", unary([](const Operation& op, const Ref& x) {
              return op.node("Div", {1.0, op.node("Sqrt", {x})});
            }));
  rules.add(87, "LOGICAL_NOT", unary("Not"));
  rules.add(92, "SQUARE", unary(squared));
  rules.add(101, "ABS", unary("Abs"));
  rules.add(104, "CEIL", unary("Ceil"));
  rules.add(108, "COS", unary("Cos"));
  rules.add(116, "ROUND", unary("Round"));
  rules.add(158, "SIGN", unary("Sign"));

  rules.add(0, "ADD", binary("Add", &file::Operator::options_as_Add));
  rules.add(18, "MUL", binary("Mul", &file::Operator::options_as_Mul));
  rules.add(41, "SUB", binary("Sub", &file::Operator::options_as_Sub));
  rules.add(42, "DIV", binary("Div", &file::Operator::options_as_Div));
  rules.add(55, "MAXIMUM", binary("Max"));
  rules.add(57, "MINIMUM", binary("Min"));
  rules.add(78, "POW", binary("Pow"));
  rules.add(90, "FLOOR_DIV", unary(floor_div));
  rules.add(95, "FLOOR_MOD", unary(floor_mod));
  rules.add(106, "ADD_N", unary(add_all));
  rules.add(99, "SQUARED_DIFFERENCE", unary([](const Operation& op, const Ref& x) {
              return squared(op, op.node("Sub", {x, op.real(1)}));
            }));

  rules.add(58, "LESS", binary("Less"));
  rules.add(61, "GREATER", binary("Greater"));
  rules.add(62, "GREATER_EQUAL", binary("GreaterOrEqual"));
  rules.add(63, "LESS_EQUAL", binary("LessOrEqual"));
  rules.add(71, "EQUAL", binary("Equal"));
  rules.add(72, "NOT_EQUAL", unary([](const Operation& op, const Ref& x) {
              return op.node("Not", {op.node("Equal", {x, op.real(1)})});
            }));
  rules.add(84, "LOGICAL_OR", binary("Or"));
  rules.add(86, "LOGICAL_AND", binary("And"));
  rules.add(64, "SELECT", select);
  rules.add(123, "SELECT_V2", select);
}

} // namespace ingot::translator::tflite
