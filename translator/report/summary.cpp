#include "report/summary.hpp"

#include <algorithm>

#include "ingot/core/task_size.hpp"
#include "report/format.hpp"
#include "report/terminal.hpp"

namespace ingot::translator {

namespace {

std::string port_label(const Port& port) {
  constexpr const char* parts[] = {"", " (elements)", " (shapes)", " (length)", " (present)"};
  return port.name + parts[size_t(port.part)];
}

bool is_integer_kernel(const LayerReport& layer) { return layer.kernel.starts_with("integer_"); }

bool computes_in_float(const LayerReport& layer) {
  // A map between quantised tensors converts them in registers.
  const auto needs_floats = [&](const Type& type) {
    return is_float(type.dtype) || (layer.kernel == "map" && type.dtype == DType::i8);
  };
  return !is_integer_kernel(layer) &&
         (std::ranges::any_of(layer.inputs, needs_floats) || std::ranges::any_of(layer.outputs, needs_floats));
}

void print_float_share(const Model& model, const Report& report) {
  if (model.float_layers.empty() && std::ranges::none_of(report.layers, is_integer_kernel)) return;
  const double percent = 100 * float_share(report);
  const std::string share = percent == 0 ? "none" : percent < 0.1 ? "under 0.1%" : text("{:.1f}%", percent);
  const size_t nodes = model.float_layers.size();
  const std::string where = nodes > 0 ? text(", in {} node{} that `ingot inspect` lists", nodes, nodes == 1 ? "" : "s")
                            : percent > 0 ? ", in conversions and other elementwise steps"
                                          : "";
  fmt::println("  {} of the work stays in float{}", share, where);
}

/// A decoder has dozens, so those of one type share a row.
void add_cache_rows(const Model& model, std::vector<std::vector<std::string>>& rows) {
  std::map<std::string, std::vector<std::string>> names_by_type;
  for (const Port& port : model.inputs) {
    if (port.is_cache) names_by_type[to_string(port.type)].push_back(port.name);
  }
  for (const auto& [type, names] : names_by_type)
    rows.push_back({"cache", names[0] + (names.size() > 1 ? text(" and {} more", names.size() - 1) : ""), type});
}

/// A model may have such a state for nearly each layer, so they share a row.
void add_stream_rows(const Model& model, std::vector<std::vector<std::string>>& rows) {
  int64_t bytes = 0;
  for (const Port& port : model.inputs) bytes += port.is_internal ? max_bytes(port.type) : 0;
  if (bytes > 0) rows.push_back({"state", "internal", format_bytes(bytes)});
  for (const Port& port : model.outputs) {
    if (port.time_axis) rows.push_back({"delay", port.name, text("{} step{}", port.delay, port.delay == 1 ? "" : "s")});
  }
}

} // namespace

int64_t multiply_adds(const Report& report) {
  int64_t total = 0;
  for (const LayerReport& layer : report.layers) total += layer.multiply_adds;
  return total;
}

double float_share(const Report& report) {
  double all = 0;
  double in_float = 0;
  for (const LayerReport& layer : report.layers) {
    double elements = 0;
    for (const Type& type : layer.outputs) elements += static_cast<double>(element_count(type.shape).upper());
    const double work = std::max(static_cast<double>(layer.multiply_adds), elements * detail::element_work);
    all += work;
    if (computes_in_float(layer)) in_float += work;
  }
  return all > 0 ? in_float / all : 0;
}

void print_remarks(const Model& model) {
  for (const std::string& note : model.notes) print_note(note);
  for (const std::string& warning : model.warnings) print_warning(warning);
}

std::string binding_note(const std::string& input) {
  return text("the input {} must be known when translating, so its data is bound as with --const", quoted_name(input));
}

void print_layers(const Report& report) {
  std::vector<std::vector<std::string>> rows = {{"#", "kernel", "output", "MACs", "weights", "from"}};
  for (const LayerReport& layer : report.layers) {
    rows.push_back({text("{}", rows.size() - 1), std::string(2 * layer.depth, ' ') + layer.kernel, outputs_text(layer),
                    layer.multiply_adds > 0 ? format_count(layer.multiply_adds) : "",
                    layer.weight_bytes > 0 ? format_bytes(layer.weight_bytes) : "", origins_text(layer)});
  }
  print_table(rows, "><<>><");
}

void print_float_layers(const Model& model) {
  if (model.float_layers.empty()) return;
  std::vector<std::vector<std::string>> rows = {{"stays in float", "node", "because"}};
  for (const auto& [origin, reason] : model.float_layers) rows.push_back({origin.op, origin.name, reason});
  print_table(rows, "<<<");
  fmt::println("");
}

void print_summary(const Translation& translation) {
  const Model& model = translation.model;
  std::vector<std::vector<std::string>> rows;
  const auto add_rows = [&](const std::vector<Port>& ports, const char* kind, size_t Carried::*end) {
    std::vector<bool> is_state(ports.size());
    for (const Carried pair : model.graph->carried) is_state[pair.*end] = true;
    for (size_t i = 0; i < ports.size(); ++i) {
      if (!is_state[i]) rows.push_back({kind, port_label(ports[i]), to_string(ports[i].type)});
    }
  };
  add_rows(model.inputs, "input", &Carried::input);
  add_rows(model.outputs, "output", &Carried::output);
  for (const Carried pair : model.graph->carried) {
    const Port& port = model.inputs[pair.input];
    if (!port.is_cache && !port.is_internal)
      rows.push_back({port.ring ? "ring" : "state", port.name, to_string(port.type)});
  }
  add_cache_rows(model, rows);
  add_stream_rows(model, rows);
  for (const SymbolPtr& size : model.sizes)
    rows.push_back({"size", size->name, text("{}..{}", size->lower, size->upper)});
  print_table(rows, "<<<");

  const Report& report = translation.generated.report;
  fmt::println("\n  {} layer{}, {} multiply-adds, {} of weights, {} of workspace", report.layers.size(),
               report.layers.size() == 1 ? "" : "s", format_count(multiply_adds(report)),
               format_bytes(report.weight_bytes), format_bytes(report.workspace_bytes));
  print_float_share(model, report);
  if (model.narrow_weight_bytes && 4 * report.weight_bytes > 5 * *model.narrow_weight_bytes) {
    fmt::println("  The model stores its weights in {}, and faster algorithms enlarge them. --optimize size does not.",
                 format_bytes(*model.narrow_weight_bytes));
  }
}

std::string origins_text(const LayerReport& layer) {
  constexpr size_t most_operators = 5;
  constexpr size_t longest_name = 40;
  std::vector<std::string> operators;
  for (const Origin& origin : layer.origins) {
    if (std::ranges::count(operators, origin.op) == 0) operators.push_back(origin.op);
  }
  if (operators.size() > most_operators) {
    operators.resize(most_operators);
    operators.emplace_back("...");
  }
  const std::string name = layer.origins.empty() ? "" : layer.origins[0].name;
  if (name.empty()) return join(operators);
  const bool is_long = name.size() > longest_name;
  return text("{} ({})", join(operators), is_long ? "..." + name.substr(name.size() - longest_name) : name);
}

std::string outputs_text(const LayerReport& layer) {
  constexpr size_t longest_extent = 32;
  if (layer.outputs.empty()) return "";
  std::vector<std::string> extents;
  for (const Dim& extent : layer.outputs[0].shape) {
    const std::string formula = to_string(extent);
    extents.push_back(formula.size() <= longest_extent ? formula : text("up to {}", extent.upper()));
  }
  return text("{}[{}]{}", to_string(layer.outputs[0].dtype), join(extents), layer.outputs.size() > 1 ? ", ..." : "");
}

} // namespace ingot::translator
