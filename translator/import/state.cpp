// --state: outputs that are the next run's inputs, in one piece of memory.
#include <algorithm>

#include "import/ports.hpp"

namespace ingot::translator {
namespace {

size_t position_of(const std::vector<Port>& ports, const std::string& name, const char* role) {
  const auto port = std::ranges::find(ports, name, &Port::name);
  if (port == ports.end()) {
    std::vector<std::string> names;
    for (const Port& each : ports) {
      if (names.size() < 10) names.push_back(quoted_name(each.name));
    }
    fail("{} is no {}; the flag reads OUTPUT=INPUT, and the {}s are {}", quoted_name(name), role, role, join(names));
  }
  if (std::ranges::count(ports, name, &Port::name) > 1 && port[1].part != Port::Part::tensor) {
    fail("{} is not a tensor", quoted_name(name));
  }
  return port - ports.begin();
}

class StateCarrier {
public:
  explicit StateCarrier(Model& model) : model_(model), graph_(*model.graph) {}

  void carry(const StatePair& pair, Values& outputs, const std::map<std::string, Value>& initial) {
    const Carried ends{position_of(model_.inputs, pair.input, "input"),
                       position_of(model_.outputs, pair.output, "output")};
    if (std::ranges::any_of(graph_.carried,
                            [&](Carried other) { return other.input == ends.input || other.output == ends.output; })) {
      fail("one of them is state already");
    }
    Port& input = model_.inputs[ends.input];
    Value& next = outputs[ends.output];
    if (next.dtype() != input.type.dtype || next.rank() != input.type.rank()) refuse(next.type(), input.type);

    Shape shape;
    for (int64_t axis = 0; axis < next.rank(); ++axis) {
      const Dim& before = input.type.shape[axis];
      const Dim& after = next.dim(axis);
      if (before.is_constant() && (before.value() < after.lower() || before.value() > after.upper()))
        refuse(next.type(), input.type);
      shape.push_back(before.is_constant() ? before : next_extent(before, after));
    }
    next = conform(next, shape);
    model_.outputs[ends.output].type = next.type();
    graph_.carried.push_back(ends);
    if (const auto value = initial.find(pair.input); value != initial.end())
      input.initial = initial_tensor(value->second, input.type);
  }

private:
  [[noreturn]] static void refuse(const Type& output, const Type& input) {
    fail("the output is {} and the input is {}; for a cache that grows, give the input's length a range with --dim or "
         "--shape",
         to_string(output), to_string(input));
  }

  /// A size that a run changes is kept with the state, so all tensors that have it must change it alike.
  Dim next_extent(const Dim& before, const Dim& after) {
    return next_sizes_.emplace(to_string(before), always_equal(before, after) ? before : after).first->second;
  }

  static Tensor initial_tensor(Value value, const Type& type) {
    Ints sizes;
    for (const Dim& dim : type.shape) sizes.push_back(dim.lower());
    const Tensor given = *cast(value, type.dtype).constant();
    if (given.count() == 1) return given.strided_copy(sizes, Ints(sizes.size(), 0));
    if (given.count() != element_count(to_shape(sizes)).value()) {
      fail("its initial value is {}, not {}", to_string(given.type()), to_string(sizes));
    }
    return given.reshaped(sizes);
  }

  Model& model_;
  Graph& graph_;
  std::map<std::string, Dim> next_sizes_;
};

} // namespace

bool is_state(const Options& options, const std::string& input) {
  return std::ranges::count(options.states, input, &StatePair::input) > 0;
}

void carry_states(Scope& scope, Values& outputs, const std::map<std::string, Value>& initial) {
  StateCarrier carrier(scope.importer.model);
  for (const StatePair& pair : scope.importer.options.states) {
    try {
      carrier.carry(pair, outputs, initial);
    } catch (const Error& error) {
      fail("--state {}: {}", shell_word(pair.output + "=" + pair.input), error.what());
    }
  }
}

} // namespace ingot::translator
