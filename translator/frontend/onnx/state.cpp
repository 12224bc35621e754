// --state: outputs that are the next run's inputs, in one piece of memory.
#include <algorithm>
#include <cstring>

#include "frontend/onnx/ports.hpp"
#include "frontend/onnx/quantization_uses.hpp"

namespace ingot::translator {
namespace {

/// Finds the inputs or the outputs by name, each for one state.
class PortFinder {
public:
  PortFinder(const std::vector<Port>& ports, const char* role) : ports_(ports), role_(role), is_taken_(ports.size()) {
    for (size_t i = 0; i < ports.size(); ++i) positions_.emplace(ports[i].name, i);
  }

  size_t take(const std::string& name) {
    const auto found = positions_.find(name);
    if (found == positions_.end()) {
      std::vector<std::string> names;
      for (const Port& each : ports_) {
        if (names.size() < 10) names.push_back(quoted_name(each.name));
      }
      fail("{0} is no {1}; the flag reads OUTPUT=INPUT, and the {1}s are {2}", quoted_name(name), role_, join(names));
    }
    const size_t position = found->second;
    if (position + 1 < ports_.size() && ports_[position + 1].name == name &&
        ports_[position + 1].part != Port::Part::tensor) {
      fail("{} is not a tensor", quoted_name(name));
    }
    if (is_taken_[position]) fail("{} is state already", quoted_name(name));
    is_taken_[position] = true;
    return position;
  }

private:
  const std::vector<Port>& ports_;
  const char* role_;
  std::vector<bool> is_taken_;
  std::unordered_map<std::string, size_t> positions_;
};

/// What a state's input holds after a reset, when the caller may choose some of its extents.
class InitialValue {
public:
  InitialValue(Model& model, Port& input, const Shape& next) : model_(model), input_(input) {
    for (size_t axis = 0; axis < next.size(); ++axis) {
      const Dim& dim = input.type.shape[axis];
      const bool is_chosen = !dim.is_constant() && next[axis] == dim;
      lowest_.push_back(dim.lower());
      sizes_.push_back(std::max<int64_t>(dim.lower(), is_chosen ? 1 : 0));
      period_ = is_chosen ? 1 : period_ * sizes_.back();
    }
  }

  void set_given(Value value) {
    const Tensor given = *cast(value, input_.type.dtype).constant();
    if (given.count() != 1 && given.count() != element_count(to_shape(sizes_)).value()) {
      fail("its initial value is {}, not {}", to_string(given.type()), to_string(sizes_));
    }
    const Tensor whole =
        given.count() == 1 ? given.strided_copy(sizes_, Ints(sizes_.size(), 0)) : given.reshaped(sizes_);
    input_.initial = whole.strided_copy(lowest_, dense_strides(sizes_));
    set(whole);
  }

  /// `port` is the end of the state to which `use` is joined.
  void set_zero_point(const QuantizationUse& use, Value port) {
    if (use.zero.count() == 1 && use.zero.real(0) == 0) return;
    if (use.zero.count() > 1 && use.quantized != port) {
      fail("it has {} zero points whose places in it are not known; give its initial value with --const {}",
           use.zero.count(), shell_word(input_.name + "=FILE"));
    }
    const Value zero = cast(port.graph().add_constant(use.zero), input_.type.dtype);
    const Tensor zeros = *zero.constant();
    Ints strides = dense_strides(zeros.sizes());
    for (size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= zeros.sizes()[axis] > 1 ? 1 : 0;
    strides.insert(strides.begin(), sizes_.size() - strides.size(), 0);
    set(zeros.strided_copy(sizes_, strides));
  }

private:
  /// A value serves all sizes if it changes only along the axes behind the last one that the caller chooses.
  void set(const Tensor& whole) {
    if (whole.count() == 0) return;
    const int64_t shift = period_ * byte_size(whole.dtype());
    if (std::memcmp(whole.bytes(), whole.bytes() + shift, whole.byte_count() - shift) == 0) {
      input_.fill = whole.strided_copy({period_}, {1});
      return;
    }
    if (sizes_ != lowest_) fail("its initial value is for the shape {}; let no size start at 0", to_string(sizes_));
    input_.initial = whole;
    model_.notes.push_back(text("the initial value of {} fits only the shape {}, so a run at other sizes returns "
                                "state_mismatch until you set the state",
                                quoted_name(input_.name), to_string(sizes_)));
  }

  Model& model_;
  Port& input_;
  Ints lowest_;
  Ints sizes_; ///< The lowest, but with an element along each axis that the caller chooses.
  int64_t period_ = 1;
};

class StateCarrier {
public:
  explicit StateCarrier(Scope& scope)
      : model_(scope.importer.model), graph_(*model_.graph), inputs_(model_.inputs, "input"),
        outputs_(model_.outputs, "output"), uses_(scope) {}

  void carry(const StatePair& pair, Values& outputs, const std::map<std::string, Value>& initial) {
    const Carried ends{inputs_.take(pair.input), outputs_.take(pair.output)};
    Port& input = model_.inputs[ends.input];
    const Value before = graph_.inputs()[ends.input];
    const Value after = outputs[ends.output];
    const Shape shape = next_shape(after.type(), input.type);
    require_same_coding(before, after);
    outputs[ends.output] = conform(after, shape);
    model_.outputs[ends.output].type = outputs[ends.output].type();
    graph_.carried.push_back(ends);

    InitialValue value(model_, input, shape);
    const Value quantized = uses_.of(before).empty() ? after : before;
    if (const auto given = initial.find(pair.input); given != initial.end()) {
      value.set_given(given->second);
    } else if (!uses_.of(quantized).empty()) {
      value.set_zero_point(uses_.of(quantized).front(), quantized);
    }
  }

private:
  [[noreturn]] static void refuse(const Type& output, const Type& input) {
    fail("the output is {} and the input is {}; for a cache that grows, give the input's length a range with --dim or "
         "--shape",
         to_string(output), to_string(input));
  }

  Shape next_shape(const Type& output, const Type& input) {
    if (output.dtype != input.dtype || !may_feed(output.shape, input.shape)) refuse(output, input);
    Shape shape;
    for (int64_t axis = 0; axis < output.rank(); ++axis) {
      const Dim& before = input.shape[axis];
      shape.push_back(before.is_constant() ? before : next_extent(before, output.shape[axis]));
    }
    return shape;
  }

  /// A size that a run changes is kept with the state, so all tensors that have it must change it alike.
  Dim next_extent(const Dim& before, const Dim& after) {
    return next_sizes_.emplace(to_string(before), always_equal(before, after) ? before : after).first->second;
  }

  void require_same_coding(Value input, Value output) {
    const std::vector<QuantizationUse>& read = uses_.of(input);
    const std::vector<QuantizationUse>& written = uses_.of(output);
    if (read.empty() || written.empty() || uses_.are_joined(input, output)) return;
    if (std::ranges::find_first_of(read, written, &QuantizationUse::agrees_with) != read.end()) return;
    fail("the output has {} and the input has {}, so its values would change their meaning from one run to the next; "
         "quantise both alike, or cut the model at the float tensors beside them with --input and --output",
         to_string(written.front()), to_string(read.front()));
  }

  Model& model_;
  Graph& graph_;
  PortFinder inputs_;
  PortFinder outputs_;
  QuantizationUses uses_;
  std::map<std::string, Dim> next_sizes_;
};

} // namespace

std::set<std::string> state_inputs(const Options& options) {
  std::set<std::string> names;
  for (const StatePair& pair : options.states) names.insert(pair.input);
  return names;
}

Value state_fed_by(const Call& call, size_t output) {
  if (!call.scope().is_main() || !call.wants_output(output)) return {};
  const std::vector<StatePair>& states = call.options().states;
  const auto pair = std::ranges::find(states, call.proto().output(static_cast<int>(output)), &StatePair::output);
  // carry_states() explains what is wrong with any other.
  if (pair == states.end() || std::ranges::count(call.model().inputs, pair->input, &Port::name) != 1) return {};
  return call.scope().lookup(pair->input).parts.at(0);
}

bool may_feed(const Shape& next, const Shape& past) {
  return std::ranges::equal(next, past, [](const Dim& after, const Dim& before) {
    return !before.is_constant() || (after.lower() <= before.value() && before.value() <= after.upper());
  });
}

void carry_states(Scope& scope, Values& outputs, const std::map<std::string, Value>& initial) {
  if (scope.importer.options.states.empty()) return;
  StateCarrier carrier(scope);
  for (const StatePair& pair : scope.importer.options.states) {
    try {
      carrier.carry(pair, outputs, initial);
    } catch (const Error& error) {
      fail("--state {}: {}", shell_word(pair.output + "=" + pair.input), error.what());
    }
  }
}

} // namespace ingot::translator
