// The layers that keep their state in variable tensors.
#include "frontend/tflite/operation.hpp"

namespace ingot::translator::tflite {
namespace {

void assign(const Operation& op, size_t input, const Ref& x) {
  op.subgraph.assigned[op.subgraph.variable_key(op.inputs[input])] = x;
}

/// Each filter keeps its last projections of the input, and weighs them over time.
void svdf(const Operation& op) {
  enum Input : uint8_t { signal, feature_weights, time_weights, bias, state };
  const file::Svdf& options = or_defaults(op.table.options_as_Svdf());
  const Ints memory = op.shape(time_weights, 2);
  if (options.rank() < 1) fail("its rank is {}", options.rank());
  const Ref features = op.node("MatMul", {op.real(signal), op.writer.transpose(op.real(feature_weights), {1, 0})});
  const Ref newest = op.node("Unsqueeze", {op.quantized(features, op.tensor(state)), Ints{2}});
  const Ref earlier = op.writer.slice(op.node("Reshape", {op.raw(state), Ints{-1, memory[0], memory[1]}}), 2, 1);
  const Ref kept = op.node("Concat", {earlier, newest}, {{"axis", 2}});
  assign(op, state, op.node("Reshape", {kept, op.shape(state)}));

  const Ref weighed = op.node("Mul", {op.dequantized(kept, op.tensor(state)), op.real(time_weights)});
  const Ref by_unit = op.node("Reshape", {weighed, Ints{0, memory[0] / options.rank(), -1}});
  const Ref sums = op.node("ReduceSum", {by_unit, Ints{2}}, {{"keepdims", 0}});
  // The integer kernels leave the activation to the range of the result.
  op.give(op.has(bias) ? op.node("Add", {sums, op.bias(bias, state, time_weights)}) : sums,
          scales_of(op.result()) ? file::Activation::none : options.activation());
}

class Lstm {
public:
  explicit Lstm(const Operation& op) : op_(op), options_(or_defaults(op.table.options_as_Lstm())) {}

  void convert() const {
    for (const size_t input : {9, 10, 11, 16, 17, 20, 21, 22, 23}) {
      if (op_.has(input)) fail("it has peepholes, a projection or a layer norm, which TFLite Micro lacks too");
    }
    if (!op_.has(input_weights) || options_.is_diagonal())
      fail("its gates are coupled or diagonal, which TFLite Micro lacks too");
    std::vector<Argument> parts;
    for (size_t gate = 0; gate < gates; ++gate)
      parts.emplace_back(op_.bias(biases + gate, signal, input_weights + gate));
    const Ref product = op_.node("MatMul", {op_.real(signal), matrix(input_weights)});
    const Ref projected = saturated(op_.node("Add", {product, op_.node("Concat", parts, {{"axis", 0}})}));

    const Ints time{options_.is_time_major() ? 0 : 1};
    const Refs results = op_.writer.nodes(
        "Scan", {op_.raw(hidden), op_.raw(memory), projected},
        {{"body", step()}, {"num_scan_inputs", 1}, {"scan_input_axes", time}, {"scan_output_axes", time}}, 3);
    assign(op_, hidden, results[0]);
    assign(op_, memory, results[1]);
    op_.give_raw(results[2]);
  }

private:
  /// Each group has the input, forget, cell and output gates.
  static constexpr size_t signal = 0, input_weights = 1, recurrent_weights = 5, biases = 12, hidden = 18, memory = 19;
  static constexpr size_t gates = 4;

  /// The weights of all gates as [depth, 4 * units].
  Ref matrix(size_t first) const {
    std::vector<Argument> parts;
    std::vector<double> factors;
    for (size_t input = first; input < first + gates; ++input) {
      parts.emplace_back(op_.raw(input));
      const std::optional<Scales> scales = scales_of(op_.tensor(input));
      for (int64_t row = 0; scales && row < op_.shape(input, 2)[0]; ++row)
        factors.push_back(scales->factors[row % scales->factors.size()]);
    }
    const Ref joined = op_.node("Concat", parts, {{"axis", 0}});
    return op_.writer.transpose(
        factors.empty() ? joined : op_.node("DequantizeLinear", {joined, Tensor::of_reals(factors)}, {{"axis", 0}}),
        {1, 0});
  }

  /// The integer kernels hold each sum of a gate in 16 bits, 12 of them behind the point.
  Ref saturated(const Ref& sums) const {
    return scales_of(op_.tensor(memory)) ? op_.node("Clip", {sums, -8.0, 8.0}) : sums;
  }

  onnx::GraphProto step() const {
    onnx::GraphProto body;
    body.set_name("step");
    const auto take = [&](const char* role, DType dtype) {
      Ref x{op_.subgraph.conversion.names.unique(text("{}/{}", op_.writer.label, role))};
      declare(*body.add_input(), x.name, dtype);
      return x;
    };
    const Ref last_hidden = take("hidden", op_.dtype(hidden));
    const Ref last_memory = take("memory", op_.dtype(memory));
    const Ref projected = take("projected", DType::f32);
    // The weights are declared outside, and dequantised where they are used, so that the product is an integer one.
    for (size_t gate = 0; gate < gates; ++gate) op_.raw(recurrent_weights + gate);
    const Writer::Inside inside(op_.writer, body);
    const Ref weights = matrix(recurrent_weights);
    const Ref recalled = op_.node("MatMul", {op_.dequantized(last_hidden, op_.tensor(hidden)), weights});
    const Refs sums = op_.writer.nodes("Split", {saturated(op_.node("Add", {projected, saturated(recalled)}))},
                                       {{"axis", 1}, {"num_outputs", int64_t{gates}}}, gates);
    const auto gated = [&](size_t gate, const Ref& x) {
      return op_.node("Mul", {op_.node("Sigmoid", {sums[gate]}), x});
    };
    Ref cell = op_.node("Add", {gated(1, op_.dequantized(last_memory, op_.tensor(memory))),
                                gated(0, op_.activated(sums[2], options_.activation()))});
    if (const double clip = options_.cell_clip(); clip > 0) cell = op_.node("Clip", {cell, -clip, clip});
    cell = op_.quantized(cell, op_.tensor(memory));
    const Ref shown = op_.activated(op_.dequantized(cell, op_.tensor(memory)), options_.activation());
    const Ref next = op_.quantized(gated(3, shown), op_.tensor(hidden));
    declare(*body.add_output(), next.name, op_.dtype(hidden));
    declare(*body.add_output(), cell.name, op_.dtype(memory));
    declare(*body.add_output(), op_.node("Identity", {next}).name, op_.dtype(hidden));
    return body;
  }

  const Operation& op_;
  const file::Lstm& options_;
};

} // namespace

void add_recurrent_rules(Rules& rules) {
  rules.add(27, "SVDF", svdf);
  rules.add(44, "UNIDIRECTIONAL_SEQUENCE_LSTM", [](const Operation& op) { Lstm(op).convert(); });
}

} // namespace ingot::translator::tflite
