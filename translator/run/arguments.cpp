#include "run/arguments.hpp"

#include <algorithm>
#include <set>

#include "ingot/api/weight_file.hpp"
#include "plan/plan.hpp"
#include "run/data/tensors.hpp"

namespace ingot::translator {
namespace {

using harness::Role;
using Kind = CParameter::Kind;

/// The least that C allows, so that a kernel that assumes more fails.
uint64_t alignment_of(DType dtype) {
  if (dtype == DType::string) return 1;
  return byte_size(dtype) / (dtype == DType::c64 || dtype == DType::c128 ? 2 : 1);
}

std::string integer_bytes(int64_t value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

Tensor tensor_from(std::string_view bytes, DType dtype, const Ints& sizes) {
  Tensor tensor(dtype, sizes);
  bytes.copy(reinterpret_cast<char*>(tensor.bytes()), tensor.byte_count());
  return tensor;
}

} // namespace

Arguments::Arguments(const Unit& unit, const NamedTensors& inputs, Turn turn)
    : unit_(&unit), inputs_(bind_inputs(unit.model, inputs)) {
  if (unit.options.c_executor) items_.push_back({{Role::executor, 0, 1}, {}});
  for (const CParameter& parameter : unit.generated.parameters) {
    const bool is_in_place = turn == Turn::later && (parameter.kind == Kind::weights || parameter.kind == Kind::state);
    const Item unchanged{{parameter.kind == Kind::state ? Role::scratch : Role::input, 0, 1}, {}};
    items_.emplace_back(is_in_place ? unchanged : item_for(parameter)).layout.workspace_offset =
        parameter.workspace_offset.value_or(-1);
  }
}

Arguments::Item Arguments::item_for(const CParameter& parameter) const {
  const auto bytes = uint64_t(parameter.bytes);
  switch (parameter.kind) {
  case Kind::workspace: return {{Role::scratch, bytes, uint64_t(workspace_alignment(unit_->options))}, {}};
  case Kind::weights: {
    const std::string& file =
        std::ranges::find(unit_->generated.files, unit_->options.name + ".weights", &GeneratedFile::name)->contents;
    return {{Role::input, file.size(), weight_file_alignment}, file};
  }
  case Kind::state: {
    const int64_t lengths = parameter.size_offsets.empty() ? -1 : parameter.size_offsets.begin()->second;
    return {{.role = Role::state, .bytes = bytes, .alignment = sizeof(int64_t), .lengths_offset = lengths},
            state_bytes(parameter)};
  }
  case Kind::shapes: return {{Role::output, bytes, sizeof(int64_t)}, {}};
  case Kind::size: {
    const Symbol& size = *unit_->model.sizes[parameter.index];
    const int64_t value = inputs_.sizes.contains(size.name) ? inputs_.sizes.at(size.name) : size.upper;
    return {{Role::input, bytes, sizeof(int64_t)}, integer_bytes(value)};
  }
  case Kind::input: {
    const Tensor& tensor = inputs_.tensors[parameter.index];
    return {{Role::input, uint64_t(tensor.byte_count()), alignment_of(tensor.dtype())}, std::string(bytes_of(tensor))};
  }
  case Kind::output: {
    const Type& type = unit_->model.graph->outputs()[parameter.index].type();
    return {{Role::output, bytes, alignment_of(type.dtype)}, {}};
  }
  }
  fail("cannot supply a parameter of the model's C function");
}

std::string Arguments::state_bytes(const CParameter& state) const {
  const Model& model = unit_->model;
  std::string bytes = state.initial;
  for (const CParameter::Member& member : state.members) {
    const Carried pair = *std::ranges::find(model.graph->carried, member.output, &Carried::output);
    bytes_of(inputs_.tensors[pair.input]).copy(&bytes[member.offset], member.bytes);
  }
  for (const auto& [size, offset] : state.size_offsets)
    bytes.replace(offset, sizeof(int64_t), integer_bytes(inputs_.sizes.at(model.sizes[size]->name)));
  return bytes;
}

NamedTensors Arguments::outputs(std::span<const std::string_view> written, size_t count) const {
  const std::vector<CParameter>& parameters = unit_->generated.parameters;
  const Model& model = unit_->model;
  const Values& values = model.graph->outputs();
  written = written.last(parameters.size());
  std::vector<std::string_view> contents(values.size());
  std::map<size_t, Ints> reported;
  std::set<size_t> withheld;
  Bindings next_sizes = inputs_.sizes;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].kind == Kind::state && written[i].empty()) {
      for (const CParameter::Member& member : parameters[i].members) withheld.insert(member.output);
      continue;
    }
    if (parameters[i].kind == Kind::output) contents[parameters[i].index] = written[i];
    for (const auto& [size, offset] : parameters[i].size_offsets)
      next_sizes[model.sizes[size]->name] = tensor_from(written[i].substr(offset), DType::i64, {}).integer(0);
    for (const auto& [output, offset, bytes] : parameters[i].members) {
      const std::string_view member = written[i].substr(offset, bytes);
      if (parameters[i].kind == Kind::state) contents[output] = member;
      if (parameters[i].kind == Kind::shapes)
        reported[output] = tensor_from(member, DType::i64, {values[output].rank()}).integers();
    }
  }

  std::vector<Tensor> tensors;
  for (size_t i = 0; i < std::min(count, values.size()) && !model.outputs[i].is_internal; ++i) {
    const Type& type = values[i].type();
    const Ints sizes = reported.contains(i) ? reported[i] : evaluate(type.shape, inputs_.sizes);
    if (withheld.contains(i)) {
      tensors.emplace_back(type.dtype, sizes);
      continue;
    }
    const bool in_bounds = std::ranges::equal(
        sizes, type.shape, [](int64_t size, const Dim& extent) { return size >= 0 && size <= extent.upper(); });
    if (!in_bounds || max_bytes({type.dtype, to_shape(sizes)}) > std::ssize(contents[i])) {
      throw RunError(text("the output {} is {}, but the generated code gave it the shape {}",
                          quoted_name(model.outputs[i].name), to_string(type), to_string(sizes)));
    }
    tensors.push_back(tensor_from(contents[i], type.dtype, sizes));
  }
  for (const auto& [input, output] : model.graph->carried) {
    if (model.inputs[input].is_cache && output < tensors.size())
      tensors[output] = recast(tensors[output], model.inputs[input].type, next_sizes);
  }
  return name_outputs(model, tensors, inputs_.sizes);
}

} // namespace ingot::translator
