#include "emit/api/interface.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>

#include "emit/api/names.hpp"
#include "ingot/core/meta.hpp"
#include "ir/dim_operation.hpp"

namespace ingot::translator {
namespace {

std::string suffix_of(const Port& port) {
  // A program that takes a ring for the declared tensor must not compile.
  if (port.ring) return "_ring";
  switch (port.part) {
  case Port::Part::shapes: return "_shapes";
  case Port::Part::length: return "_length";
  case Port::Part::present: return "_present";
  default: return "";
  }
}

/// The sizes that a run changes, by name.
std::map<std::string, ApiSize::Source> size_sources(const Model& model) {
  const Graph& graph = *model.graph;
  std::map<std::string, ApiSize::Source> sources;
  for (const Carried pair : graph.carried) {
    const Shape& before = model.inputs[pair.input].live_shape(graph.inputs()[pair.input]);
    const Shape& after = model.outputs[pair.output].live_shape(graph.outputs()[pair.output]);
    for (size_t axis = 0; axis < before.size(); ++axis) {
      if (after[axis] != before[axis]) sources.emplace(to_string(before[axis]), ApiSize::Source{pair.output, axis});
    }
  }
  return sources;
}

std::optional<Tensor> initial_elements(const Port& port, const Shape& next) {
  if (!port.fill) return port.initial;
  int64_t count = 1;
  for (size_t axis = 0; axis < next.size(); ++axis) {
    const Dim& dim = port.type.shape[axis];
    count *= dim == next[axis] ? dim.upper() : dim.lower();
  }
  return port.fill->strided_copy({count / port.fill->count(), port.fill->count()}, {0, 1});
}

template <class T, class Predicate> std::vector<T> those(const std::vector<T>& items, Predicate predicate) {
  std::vector<T> result;
  std::copy_if(items.begin(), items.end(), std::back_inserter(result), predicate);
  return result;
}

int64_t alignment_of(DType dtype) {
  if (dtype == DType::string) return 1;
  return dtype == DType::c64 || dtype == DType::c128 ? byte_size(dtype) / 2 : byte_size(dtype);
}

CParameter state_parameter(const Interface& api) {
  CParameter state{CParameter::Kind::state};
  int64_t largest_alignment = 1;
  const auto append = [&](int64_t bytes, int64_t alignment) {
    const int64_t offset = ingot::detail::round_up(std::ssize(state.initial), alignment);
    state.initial.resize(offset + bytes);
    largest_alignment = std::max(largest_alignment, alignment);
    return offset;
  };
  for (const ApiState& each : api.states) {
    const DType dtype = each.input.stored.dtype;
    const int64_t offset = append(std::max<int64_t>(each.capacity, 1) * byte_size(dtype), alignment_of(dtype));
    state.members.push_back({each.output, offset, each.capacity * byte_size(dtype)});
    if (const auto& initial = each.initial; initial && initial->count() > 0) {
      std::memcpy(&state.initial[offset], initial->bytes(), initial->byte_count());
    }
  }
  for (const ApiSize& size : api.state_sizes()) {
    const int64_t offset = append(sizeof(int64_t), sizeof(int64_t));
    if (!size.kept) continue;
    std::memcpy(&state.initial[offset], &size.symbol->lower, sizeof(int64_t));
    state.size_offsets[size.position] = offset;
  }
  state.bytes = append(0, largest_alignment);
  return state;
}

CParameter shapes_parameter(const Interface& api) {
  CParameter shapes{CParameter::Kind::shapes};
  for (const ApiTensor& output : api.varying_outputs()) {
    shapes.members.push_back({output.position, shapes.bytes, output.stored.rank() * int64_t{sizeof(int64_t)}});
    shapes.bytes += shapes.members.back().bytes;
  }
  return shapes;
}

} // namespace

Interface::Interface(const Model& of, const Options& chosen, const Core& core)
    : model(of), options(chosen), report(core.report), fingerprint(core.fingerprint) {
  const Graph& graph = *model.graph;
  Names names;
  for (const char* ending : {"weights", "state", "inputs", "outputs", "shapes", "run", "run_named", "run_on", "reset",
                             "load_weights", "workspace_bytes", "failed_layer"})
    names.add_unique(options.name + "_" + ending);
  const auto describe = [&](size_t position, const Port& port, Value value, const std::string& kind) {
    return ApiTensor{position, &port, value.type(), names.add(port.name + suffix_of(port), kind)};
  };
  std::map<size_t, size_t> output_of;
  std::set<size_t> carried_outputs;
  for (const Carried pair : graph.carried) {
    output_of[pair.input] = pair.output;
    carried_outputs.insert(pair.output);
  }

  for (size_t i = 0; i < model.inputs.size(); ++i) {
    ApiTensor input = describe(i, model.inputs[i], graph.inputs()[i], "input");
    if (output_of.contains(i)) {
      const Shape& next = graph.outputs()[output_of[i]].shape();
      const int64_t capacity = std::max(max_count(input.stored.shape), max_count(next));
      states.push_back({std::move(input), output_of[i], capacity, initial_elements(model.inputs[i], next)});
    } else {
      inputs.push_back(std::move(input));
    }
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    if (!carried_outputs.contains(i)) outputs.push_back(describe(i, model.outputs[i], graph.outputs()[i], "output"));
  }
  const std::map<std::string, ApiSize::Source> sources = size_sources(model);
  for (const SymbolPtr& symbol : model.sizes) {
    size_positions_.emplace(symbol->name, sizes.size());
    sizes.push_back({sizes.size(), symbol, names.add(symbol->name, "size")});
    if (const auto source = sources.find(to_string(Dim(symbol))); source != sources.end())
      sizes.back().kept = source->second;
  }
  record_state_sizes();
  const auto ours = [&](const char* name) { return names.add_unique(name); };
  own = {ours("workspace"), ours("weights"), ours("state"),   ours("sizes"),  ours("inputs"),
         ours("outputs"),   ours("shapes"),  ours("threads"), ours("extents")};
}

void Interface::record_state_sizes() {
  for (const ApiState& state : states) {
    const Port& port = *state.input.port;
    const bool fits_only_lowest = port.initial && port.initial->count() > 0 && !port.fill;
    const auto record = [&](const Symbol& symbol) {
      ApiSize& size = sizes[size_positions_.at(symbol.name)];
      if (!size.kept) size.recorded = fits_only_lowest ? symbol.lower : size.recorded.value_or(0);
      return size.name;
    };
    for (const Dim& dim : port.type.shape) to_string(dim, record);
  }
}

std::string Interface::guard(const char* extension) const {
  return uppercase(text("ingot_model_{}_{}_{}", options.name, digest, extension));
}

std::vector<ApiSize> Interface::chosen_sizes() const {
  return those(sizes, [](const ApiSize& size) { return !size.kept; });
}

std::vector<ApiSize> Interface::state_sizes() const {
  std::vector<ApiSize> members = those(sizes, [](const ApiSize& size) { return size.kept || size.recorded; });
  std::ranges::stable_partition(members, [](const ApiSize& size) { return size.kept.has_value(); });
  return members;
}

std::vector<ApiTensor> Interface::varying_outputs() const {
  return those(outputs, [](const ApiTensor& output) { return !is_fixed(output.stored.shape); });
}

std::optional<std::string> Interface::expression(const Dim& dim) const {
  bool is_known = true;
  const std::function<std::string(const Symbol&)> spell = [&](const Symbol& symbol) -> std::string {
    // A size with a longer history counts as one that the data decides.
    constexpr int64_t most_operations = 4096;
    const DimOperation* operation = as_operation(symbol);
    if (operation != nullptr && operation->spelled_out <= most_operations) {
      const char* function = symbol.kind == Symbol::Kind::floor_div ? "floor_div"
                             : symbol.kind == Symbol::Kind::min     ? "detail::smaller"
                                                                    : "detail::larger";
      return text("ingot::{}({}, {})", function, to_string(symbol.left, spell), to_string(symbol.right, spell));
    }
    if (const auto position = size_positions_.find(symbol.name); position != size_positions_.end()) {
      const ApiSize& size = sizes[position->second];
      return (size.kept ? own.state : own.sizes) + "." + size.name;
    }
    is_known = false;
    return "";
  };
  const std::string spelled = to_string(dim, spell);
  return is_known ? std::optional(spelled) : std::nullopt;
}

int64_t max_count(const Shape& shape) { return max_bytes({DType::u8, shape}); }

std::string public_cpp_type(DType dtype) {
  const std::string name(cpp_name(dtype));
  return std::isupper(static_cast<unsigned char>(name[0])) != 0 ? "ingot::" + name : name;
}

std::string c_type(DType dtype) {
  if (dtype == DType::string || dtype == DType::c64 || dtype == DType::c128) return text("ingot_{}", to_string(dtype));
  if (is_narrow_float(dtype)) return text("uint{}_t", 8 * byte_size(dtype));
  return std::string(cpp_name(dtype));
}

std::vector<CParameter> c_parameters(const Interface& api) {
  using Kind = CParameter::Kind;
  std::vector<CParameter> all{{Kind::workspace, 0, api.report.workspace_bytes}};
  if (api.fingerprint) all.push_back({Kind::weights, 0, 2 * sizeof(void*)});
  if (!api.states.empty()) all.push_back(state_parameter(api));
  for (const ApiSize& size : api.chosen_sizes()) all.push_back({Kind::size, size.position, sizeof(int64_t)});
  for (const ApiTensor& input : api.inputs) all.push_back({Kind::input, input.position, max_bytes(input.stored)});
  for (const ApiTensor& output : api.outputs) all.push_back({Kind::output, output.position, max_bytes(output.stored)});
  for (CParameter& parameter : all) {
    const auto& offsets = parameter.kind == Kind::input ? api.report.input_offsets : api.report.output_offsets;
    const bool is_tensor = parameter.kind == Kind::input || parameter.kind == Kind::output;
    if (is_tensor && offsets.contains(parameter.index)) parameter.workspace_offset = offsets.at(parameter.index);
  }
  if (!api.varying_outputs().empty()) all.push_back(shapes_parameter(api));
  return all;
}

} // namespace ingot::translator
