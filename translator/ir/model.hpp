// A graph together with what its users see of it.
#pragma once

#include "ir/graph.hpp"

namespace ingot::translator {

/// An element stands for scale * (element - zero_point).
struct PortQuantization {
  float scale;
  int32_t zero_point;
};

/// An input or output of the model. It stands for the graph's value at the same position, which holds its elements.
struct Port {
  /// A sequence is three ports in a row, all of one name: `elements` has a row for each tensor, which lies densely at
  /// its start; `shapes` has a row of extents for each; `length` counts them. An optional value is followed by
  /// `present`.
  enum class Part : uint8_t { tensor, elements, shapes, length, present };

  std::string name;
  Type type;
  Part part = Part::tensor;
  std::optional<PortQuantization> quantization{};
  /// The value that the user or the file gives a carried input after a reset, at the smallest sizes.
  std::optional<Tensor> initial{};
  /// The keys of the maps that ONNX has in place of the rows of this output.
  std::optional<Tensor> labels{};
  /// Elements that, repeated, are right for a carried input after a reset at any sizes. Without them it holds
  /// `initial`, or else zeros.
  std::optional<Tensor> fill{};
  /// For both ends of a state that runs only add to. The graph's value then has the room of the largest sizes, and
  /// perhaps a narrower type, and the port's elements lie at the start of each of its axes.
  bool is_cache = false;
  /// For a state that is no input of the file: a variable of a .tflite file, or what streaming adds.
  bool is_internal = false;
  /// For a state that only keeps past steps, in a ring. Those leave it again, so nothing decays there.
  bool is_history = false;
  /// For both ends of a history that the file declares. The graph's value is the ring, with that axis first.
  struct Ring {
    int64_t time_axis;
    int64_t block;
  };
  std::optional<Ring> ring{};
  /// For an input or output that is streamed.
  std::optional<int64_t> time_axis{};
  /// The steps that a streamed output gives before the first of the whole clip's.
  int64_t delay = 0;

  /// The extents of the elements that `stored`, the graph's value, has in use.
  const Shape& live_shape(Value stored) const { return is_cache ? type.shape : stored.shape(); }
};

/// A node of a quantised model that computes in floating point.
struct FloatLayer {
  Origin origin;
  std::string reason;
};

/// With --stream, a model is imported for a long clip of so many blocks.
struct ClipLength {
  SymbolPtr blocks;
  int64_t block;

  bool stretches(const Dim& extent) const;
};

/// What a run of a streamed model takes, in steps of the dimension that --stream names.
struct Streaming {
  Dim block;
  /// The fewest steps that suit all strides. Each block is a multiple of it.
  int64_t period;
  /// After so many, no run deals with the start of the clip any more.
  int64_t warm_up = 0;

  /// The unit in which the state counts time.
  int64_t tick() const { return block.is_constant() ? block.value() : period; }
};

struct Model {
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// The sizes that the caller chooses for each run.
  std::vector<SymbolPtr> sizes;
  /// The carried input that holds the seed of the random operators, and the number of runs since it was set.
  std::optional<size_t> generator;
  /// The pass stream_model replaces the first by the second.
  std::optional<ClipLength> clip;
  std::optional<Streaming> streaming;
  /// ONNX's producer, version, doc string and metadata properties.
  std::vector<std::pair<std::string, std::string>> metadata;
  /// What the user should hear about choices made for them.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  /// What the weights took before lowering, if most are narrower than float32 and lowering may enlarge them.
  std::optional<int64_t> narrow_weight_bytes;
  std::vector<FloatLayer> float_layers;
};

/// Inputs and outputs whose names and types suggest that one feeds the other, for --state.
std::vector<Carried> likely_states(const Model& model);

} // namespace ingot::translator
