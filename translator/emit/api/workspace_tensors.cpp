// The accessors of inputs and outputs that have room in the workspace.
#include <algorithm>

#include "emit/api/parts.hpp"

namespace ingot::translator {
namespace {

struct Housed {
  const ApiTensor* tensor;
  int64_t offset;
};

std::vector<Housed> housed_tensors(const Interface& api) {
  std::vector<Housed> all;
  const auto add = [&](const std::vector<ApiTensor>& tensors, const std::map<size_t, int64_t>& offsets) {
    for (const ApiTensor& tensor : tensors) {
      if (offsets.contains(tensor.position)) all.push_back({&tensor, offsets.at(tensor.position)});
    }
  };
  add(api.inputs, api.report.input_offsets);
  add(api.outputs, api.report.output_offsets);
  return all;
}

CFunction c_accessor(const Interface& api, const ApiTensor& tensor) {
  return {c_type(tensor.stored.dtype) + "*",
          text("{}_tensor_{}", api.options.name, tensor.name),
          {{"void* workspace"}, {"workspace"}}};
}

std::string contract(const char* prefix) {
  return text("Room in the workspace for each input and output, which a caller may pass to a run in place of its own.\n"
              "{} The run overwrites such inputs, and writing the next inputs overwrites such outputs.",
              prefix);
}

} // namespace

bool has_workspace_tensors(const Interface& api) { return !housed_tensors(api).empty(); }

void write_workspace_tensors(Code& out, const Interface& api) {
  if (!has_workspace_tensors(api)) return;
  Words references;
  out.line("\n/// {}\nstruct Tensors {{", contract("///"));
  for (const auto& [tensor, offset] : housed_tensors(api)) {
    const std::string type = public_cpp_type(tensor->stored.dtype);
    const int64_t count = std::max<int64_t>(max_count(tensor->stored.shape), 1);
    out.line("  {} (&{})[{}];", type, tensor->name, count);
    references.push_back(text("*ingot::at<{}[{}]>(workspace, {})", type, count, offset));
  }
  out.line("}};\n\nINGOT_INLINE Tensors tensors(void* workspace) {{");
  out.list("  return {", references, "};");
  out.line("}}");
}

std::vector<CFunction> c_tensor_accessors(const Interface& api) {
  std::vector<CFunction> accessors;
  for (const Housed& each : housed_tensors(api)) accessors.push_back(c_accessor(api, *each.tensor));
  return accessors;
}

void declare_c_workspace_tensors(Code& out, const Interface& api) {
  if (!has_workspace_tensors(api)) return;
  out.line("\n/* {} */", contract(" *"));
  for (const CFunction& accessor : c_tensor_accessors(api)) accessor.write(out, ";");
}

void define_c_workspace_tensors(Code& out, const Interface& api) {
  for (const auto& [tensor, offset] : housed_tensors(api)) {
    c_accessor(api, *tensor)
        .write(out, text(" {{ return ingot::at<{}>(workspace, {}); }}", c_type(tensor->stored.dtype), offset));
  }
}

} // namespace ingot::translator
