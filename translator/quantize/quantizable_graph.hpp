// The parts of a network that could compute in integers, and the tensors between them.
#pragma once

#include "quantize/folding.hpp"

namespace ingot::translator::quantizer {

/// Nodes that become one integer kernel.
struct Step {
  /// A table is any elementwise function of one tensor. A move only selects or rearranges values.
  enum class Kind : uint8_t { layer, recurrence, table, sum, product, average, concat, move, pad };

  Kind kind;
  std::vector<int> nodes;
  std::optional<Layer> layer{};
  /// Whether a positive factor on each channel of its inputs becomes the same on its output. For a layer, whether one
  /// on its sums does.
  bool passes_factors = false;
  /// Whether it ends in a Clip from zero, which passes the factors that keep values below its limit.
  bool has_ceiling = false;
  /// Positions among the activations.
  std::vector<size_t> inputs{};
  size_t output = 0;

  bool has_weights() const { return kind == Kind::layer || kind == Kind::recurrence; }
  bool only_moves() const { return kind == Kind::move || kind == Kind::pad; }
};

/// A float tensor that may be quantised.
struct Activation {
  std::string name;
  Type type;
  double elements;           ///< At the largest sizes.
  std::optional<int> node{}; ///< That writes it.
  /// Positions among the steps.
  std::optional<size_t> writer{};
  std::vector<size_t> readers{};
  /// The user, or a node outside the steps.
  bool has_other_readers = false;
  /// An input or output that is to be int8.
  bool is_port = false;
  std::optional<int64_t> channel_axis{};

  int64_t channels() const { return channel_axis ? type.shape[*channel_axis].value() : 1; }
};

struct QuantizableGraph {
  std::vector<Step> steps;
  std::vector<Activation> activations;

  /// Whether the statistics of a layer's input are by the channels that the layer sums over.
  bool knows_channels_of(const Step& step) const {
    return activations[step.inputs[0]].channel_axis == step.layer.value().channel_axis;
  }
  /// Whether they tell the mean of its sums. The outputs of a transposed window each meet only some of the taps.
  bool can_correct_bias(const Step& step) const {
    const Filters& filters = step.layer.value().filters;
    return knows_channels_of(step) && (filters.output_axis == 0 || filters.taps() == 1);
  }
};

/// Whether it is an LSTM or a GRU that the integer kernel for microcontrollers takes.
bool is_plain_recurrence(const Network& network, const NodeProto& node);

/// Folds the network's layers first. Leaves out the steps that would stay in float even if all layers were quantised.
QuantizableGraph find_quantizable(Network& network, const Options& options, const InferredShapes& inferred,
                                  const std::set<std::string>& ports);

/// Where nodes go that change an activation: they are to compute `after` from `before`.
struct Splice {
  std::string before;
  std::string after;
};

/// The change is for all readers of a tensor that a node writes, or else for these steps alone.
Splice splice_for_all(Network& network, const Activation& activation);
Splice splice_for(Network& network, const Activation& activation, const std::vector<const Step*>& readers);

} // namespace ingot::translator::quantizer
