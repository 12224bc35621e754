#include "report/json.hpp"

#include "frontend/onnx/implied_sizes.hpp"
#include "report/summary.hpp"

namespace ingot::translator {
namespace {

Json type_json(const Type& type) {
  Json shape = Json::array();
  Json largest = Json::array();
  for (const Dim& extent : type.shape) {
    shape.push_back(extent.is_constant() ? Json(extent.value()) : Json(to_string(extent)));
    largest.push_back(extent.upper());
  }
  return {{"type", to_string(type.dtype)}, {"shape", shape}, {"max_shape", largest}};
}

Json ports_json(const std::vector<Port>& ports) {
  Json list = Json::array();
  for (const Port& port : ports) {
    list.push_back({{"name", port.name}});
    list.back().update(type_json(port.type));
    if (const auto& quantization = port.quantization)
      list.back().update({{"scale", quantization->scale}, {"zero_point", quantization->zero_point}});
    constexpr const char* parts[] = {"tensor", "elements", "shapes", "length", "present"};
    list.back()["part"] = parts[size_t(port.part)];
    if (port.is_cache) list.back()["cache"] = true;
    if (port.time_axis) list.back()["time_axis"] = *port.time_axis;
  }
  return list;
}

Json layer_json(const LayerReport& layer) {
  Json json = {{"kernel", layer.kernel},
               {"nodes", Json::array()},
               {"outputs", Json::array()},
               {"multiply_adds", layer.multiply_adds},
               {"bytes_read", layer.bytes_read},
               {"bytes_written", layer.bytes_written},
               {"weight_bytes", layer.weight_bytes},
               {"depth", layer.depth}};
  for (const Origin& origin : layer.origins) json["nodes"].push_back({{"name", origin.name}, {"op", origin.op}});
  for (const Type& type : layer.outputs) json["outputs"].push_back(type_json(type));
  return json;
}

Json parameter_json(const CParameter& parameter) {
  Json json = {{"kind", kind_name(parameter.kind)}, {"index", parameter.index}, {"bytes", parameter.bytes}};
  for (const auto& [output, offset, bytes] : parameter.members) {
    json["members"].push_back({{"output", output}, {"offset", offset}, {"bytes", bytes}});
  }
  for (const auto& [size, offset] : parameter.size_offsets)
    json["sizes"].push_back({{"index", size}, {"offset", offset}});
  return json;
}

/// The extents of inputs that are made of several sizes, by their spelling in a shape.
Json formulas_json(const Model& model) {
  Json formulas = Json::object();
  for (const Port& port : model.inputs) {
    for (const Dim& extent : port.type.shape) {
      const std::optional<SizeFormula> formula = SizeFormula::of(extent);
      if (!formula || extent.is_constant() || extent == Dim(extent.named_symbols()[0])) continue;
      formulas[to_string(extent)] = {{"constant", formula->constant}, {"factors", formula->factors}};
    }
  }
  return formulas;
}

} // namespace

const char* kind_name(CParameter::Kind kind) {
  return std::array{"workspace", "weights", "state", "size", "input", "output", "shapes"}[size_t(kind)];
}

Json report_json(const Model& model, const Generated& generated) {
  const Report& report = generated.report;
  Json json = {{"inputs", ports_json(model.inputs)},
               {"outputs", ports_json(model.outputs)},
               {"sizes", Json::array()},
               {"formulas", formulas_json(model)},
               {"multiply_adds", multiply_adds(report)},
               {"float_share", float_share(report)},
               {"weight_bytes", report.weight_bytes},
               {"workspace_bytes", report.workspace_bytes},
               {"peak_live_bytes", report.peak_live_bytes},
               {"metadata", Json::object()},
               {"notes", model.notes},
               {"warnings", model.warnings},
               {"c_parameters", Json::array()},
               {"layers", Json::array()}};
  for (const SymbolPtr& size : model.sizes) {
    json["sizes"].push_back({{"name", size->name}, {"min", size->lower}, {"max", size->upper}});
  }
  for (size_t i = 0; model.streaming && i < model.outputs.size(); ++i) {
    if (!model.outputs[i].is_internal) json["outputs"][i]["delay"] = model.outputs[i].delay;
  }
  json["float_layers"] = Json::array();
  for (const auto& [origin, reason] : model.float_layers) {
    json["float_layers"].push_back({{"name", origin.name}, {"op", origin.op}, {"reason", reason}});
  }
  for (const auto& [key, value] : model.metadata) json["metadata"][key] = value;
  for (const CParameter& parameter : generated.parameters) json["c_parameters"].push_back(parameter_json(parameter));
  for (const LayerReport& layer : report.layers) json["layers"].push_back(layer_json(layer));
  return json;
}

Json costs_json(const BoardCosts& costs) {
  return {{"instructions", costs.instructions},
          {"flash_bytes", costs.flash_bytes},
          {"ram_bytes", costs.ram_bytes},
          {"stack_bytes", costs.stack_bytes}};
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

} // namespace ingot::translator
