#include "emit/api/interface.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>

#include "emit/api/names.hpp"
#include "ingot/core/meta.hpp"

namespace ingot::translator {
namespace {

std::string suffix_of(Port::Part part) {
  switch (part) {
  case Port::Part::shapes: return "_shapes";
  case Port::Part::length: return "_length";
  case Port::Part::present: return "_present";
  default: return "";
  }
}

std::optional<ApiSize::Source> source_of(const Graph& graph, const SymbolPtr& symbol) {
  for (const Carried pair : graph.carried) {
    const Shape& before = graph.inputs()[pair.input].shape();
    const Shape& after = graph.outputs()[pair.output].shape();
    for (size_t axis = 0; axis < before.size(); ++axis) {
      if (before[axis] == Dim(symbol) && after[axis] != before[axis]) return ApiSize::Source{pair.output, axis};
    }
  }
  return std::nullopt;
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
    if (const auto& initial = each.input.port->initial; initial && initial->count() > 0) {
      std::memcpy(&state.initial[offset], initial->bytes(), initial->byte_count());
    }
  }
  for (const ApiSize& size : api.kept_sizes()) {
    const int64_t offset = append(sizeof(int64_t), sizeof(int64_t));
    std::memcpy(&state.initial[offset], &size.symbol->lower, sizeof(int64_t));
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

Interface::Interface(const Model& of, const Options& chosen, const Report& costs, std::optional<uint64_t> of_weights)
    : model(of), options(chosen), report(costs), fingerprint(of_weights) {
  const Graph& graph = *model.graph;
  Names names;
  for (const char* type : {"_weights", "_state", "_inputs", "_outputs", "_shapes"})
    names.add_unique(options.name + type);
  const auto describe = [&](size_t position, const Port& port, Value value, const std::string& kind) {
    return ApiTensor{position, &port, value.type(), names.add(port.name + suffix_of(port.part), kind)};
  };
  const auto carried = [&](size_t Carried::*end, size_t position) {
    return std::find_if(graph.carried.begin(), graph.carried.end(),
                        [&](Carried pair) { return pair.*end == position; });
  };

  for (size_t i = 0; i < model.inputs.size(); ++i) {
    ApiTensor input = describe(i, model.inputs[i], graph.inputs()[i], "input");
    if (const auto pair = carried(&Carried::input, i); pair != graph.carried.end()) {
      const int64_t capacity =
          std::max(max_count(input.stored.shape), max_count(graph.outputs()[pair->output].shape()));
      states.push_back({std::move(input), pair->output, capacity});
    } else {
      inputs.push_back(std::move(input));
    }
  }
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    if (carried(&Carried::output, i) == graph.carried.end()) {
      outputs.push_back(describe(i, model.outputs[i], graph.outputs()[i], "output"));
    }
  }
  for (const SymbolPtr& symbol : model.sizes) {
    sizes.push_back({sizes.size(), symbol, names.add(symbol->name, "size"), source_of(graph, symbol)});
  }
  const auto ours = [&](const char* name) { return names.add_unique(name); };
  own = {ours("workspace"), ours("weights"), ours("state"),   ours("sizes"),  ours("inputs"),
         ours("outputs"),   ours("shapes"),  ours("threads"), ours("extents")};
}

std::vector<ApiSize> Interface::chosen_sizes() const {
  return those(sizes, [](const ApiSize& size) { return !size.kept; });
}

std::vector<ApiSize> Interface::kept_sizes() const {
  return those(sizes, [](const ApiSize& size) { return size.kept.has_value(); });
}

std::vector<ApiTensor> Interface::varying_outputs() const {
  return those(outputs, [](const ApiTensor& output) { return !is_fixed(output.stored.shape); });
}

std::optional<std::string> Interface::expression(const Dim& dim) const {
  bool is_known = true;
  const std::function<std::string(const Symbol&)> spell = [&](const Symbol& symbol) -> std::string {
    if (symbol.kind != Symbol::Kind::named) {
      const char* function = symbol.kind == Symbol::Kind::floor_div ? "floor_div"
                             : symbol.kind == Symbol::Kind::min     ? "detail::smaller"
                                                                    : "detail::larger";
      return text("ingot::{}({}, {})", function, to_string(symbol.left, spell), to_string(symbol.right, spell));
    }
    for (const ApiSize& size : sizes) {
      if (size.symbol->name == symbol.name) return (size.kept ? own.state : own.sizes) + "." + size.name;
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
  if (is_float(dtype) && byte_size(dtype) < 4) return text("uint{}_t", 8 * byte_size(dtype));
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
