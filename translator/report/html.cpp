#include "report/html.hpp"

#include <algorithm>

#include "report/format.hpp"

namespace ingot::translator {
namespace {

/// Of a layer, or of several together.
struct Costs {
  double multiply_adds = 0;
  double weight_bytes = 0;
  double seconds = 0;

  void operator+=(const Costs& more) {
    multiply_adds += more.multiply_adds;
    weight_bytes += more.weight_bytes;
    seconds += more.seconds;
  }
  auto rank() const { return std::tie(seconds, multiply_adds, weight_bytes); }
};

/// A row of a table of costs. `cells` come before those, and `after` behind them.
struct CostRow {
  std::string cells;
  Costs costs;
  std::string after{};
  std::string id{};
};

std::string cost_table(const std::string& head, const std::string& tail, const std::vector<CostRow>& rows) {
  Costs most;
  for (const CostRow& row : rows) {
    most = {std::max(most.multiply_adds, row.costs.multiply_adds), std::max(most.weight_bytes, row.costs.weight_bytes),
            std::max(most.seconds, row.costs.seconds)};
  }
  std::string table = text(R"(<table><thead><tr>{}<th class="number">MACs<th class="number">Weights{}{}</thead>)", head,
                           most.seconds > 0 ? R"(<th class="number">Time<th class="number">GFLOP/s)" : "", tail);
  for (const auto& [cells, costs, after, id] : rows) {
    table += text("\n<tr{}>{}", id.empty() ? "" : text(R"( id="{}")", id), cells);
    table += html_bar(format_count(int64_t(costs.multiply_adds)), costs.multiply_adds, most.multiply_adds);
    table += html_bar(format_bytes(int64_t(costs.weight_bytes)), costs.weight_bytes, most.weight_bytes);
    if (most.seconds > 0) {
      const double rate = costs.seconds > 0 ? 2e-9 * costs.multiply_adds / costs.seconds : 0;
      table += html_bar(format_seconds(costs.seconds), costs.seconds, most.seconds);
      table += text(R"(<td class="number">{})", rate > 0 ? text("{:.1f}", rate) : "");
    }
    table += after;
  }
  return table + "\n</table>\n";
}

std::string kernel_cell(const std::string& kernel, int64_t depth = 0) {
  return text(R"(<td class="kernel {}" style="--depth:{}">{})", colour_class(kernel), depth, html_text(kernel));
}

std::string origins_cell(const LayerReport& layer) {
  std::vector<std::string> all;
  all.reserve(layer.origins.size());
  for (const Origin& origin : layer.origins) all.push_back(html_text(origin.op + " " + origin.name));
  return text(R"(<td class="origins" title="{}">{})", join(all, "&#10;"), html_text(origins_text(layer)));
}

class Page {
public:
  Page(const Translation& translation, const Times& times)
      : model_(translation.model), report_(translation.generated.report), times_(times) {}

  std::string figures() const {
    const auto figure = [](const std::string& value, const char* label) {
      return text("<li><b>{}</b>{}", value, label);
    };
    return "<ul class=\"figures\">" + figure(std::to_string(report_.layers.size()), "layers") +
           figure(format_count(multiply_adds(report_)), "multiply-adds") +
           figure(format_bytes(report_.weight_bytes), "weights") +
           figure(format_bytes(report_.workspace_bytes), "workspace") +
           (times_.best_seconds > 0 ? figure(format_seconds(times_.best_seconds), "a run, at best") : "") + "</ul>\n";
  }

  std::string interface() const {
    std::string html = "<h2>Inputs and outputs</h2>\n<table class=\"ports\">";
    const auto add = [&](const char* kind, const std::string& name, const std::string& type) {
      html += text("\n<tr><td>{}<td>{}<td><code>{}</code>", kind, html_text(name), html_text(type));
    };
    for (const Port& port : model_.inputs) add("input", port.name, to_string(port.type));
    for (const Port& port : model_.outputs) add("output", port.name, to_string(port.type));
    for (const SymbolPtr& size : model_.sizes) add("size", size->name, text("{}..{}", size->lower, size->upper));
    html += "</table>\n";
    for (const std::string& note : model_.notes) html += text("<p>Note: {}\n", html_text(note));
    for (const std::string& warning : model_.warnings) html += text("<p>Warning: {}\n", html_text(warning));
    return html;
  }

  std::string workspace() const {
    if (report_.workspace_bytes == 0) return "<h2>Workspace</h2>\n<p>The model needs none.\n";
    return text("<h2>Workspace</h2>\n<p>Each box is a buffer, in the colour of the layer that writes it and as wide as "
                "the layers that need it. Point at one for its name, or click it for its layer. At most {} are in use "
                "at once.\n{}",
                format_bytes(report_.peak_live_bytes), workspace_picture(report_));
  }

  std::string kernels() const {
    std::map<std::string, std::pair<int64_t, Costs>> totals;
    for (size_t i = 0; i < report_.layers.size(); ++i) {
      auto& [count, costs] = totals[report_.layers[i].kernel];
      ++count;
      costs += costs_of(i);
    }
    std::vector<CostRow> rows;
    rows.reserve(totals.size());
    for (const auto& [kernel, total] : totals) {
      rows.push_back({kernel_cell(kernel) + text(R"(<td class="number">{})", total.first), total.second});
    }
    return "<h2>Kernels</h2>\n" + cost_table(R"(<th>Kernel<th class="number">Layers)", "", costliest_first(rows));
  }

  std::string layers() const {
    constexpr size_t highlights = 10;
    const std::string head = R"(<th class="number">#<th>Kernel<th>Output)";
    const std::string tail = "<th>ONNX nodes";
    std::vector<CostRow> rows;
    for (size_t i = 0; i < report_.layers.size(); ++i) rows.push_back(layer_row(i));

    std::string html;
    if (rows.size() > 3 * highlights) {
      const std::vector<CostRow> sorted = costliest_first(rows);
      html = "<h2>Costliest layers</h2>\n" + cost_table(head, tail, {sorted.begin(), sorted.begin() + highlights});
    }
    for (size_t i = 0; i < rows.size(); ++i) rows[i].id = text("layer-{}", i);
    return html + "<h2>Layers</h2>\n" + cost_table(head, tail, rows);
  }

private:
  static std::vector<CostRow> costliest_first(std::vector<CostRow> rows) {
    std::ranges::stable_sort(rows, std::greater(), [](const CostRow& row) { return row.costs.rank(); });
    return rows;
  }

  Costs costs_of(size_t layer) const {
    const auto weight_bytes = double(report_.layers[layer].weight_bytes);
    if (times_.layer_seconds.empty()) return {double(report_.layers[layer].multiply_adds), weight_bytes, 0};
    return {double(times_.layer_multiply_adds[layer]), weight_bytes, times_.layer_seconds[layer]};
  }

  CostRow layer_row(size_t number) const {
    const LayerReport& layer = report_.layers[number];
    return {text(R"(<td class="number"><a href="#layer-{0}">{0}</a>{1}<td><code>{2}</code>)", number,
                 kernel_cell(layer.kernel, layer.depth), html_text(outputs_text(layer))),
            costs_of(number), origins_cell(layer)};
  }

  const Model& model_;
  const Report& report_;
  const Times& times_;
};

} // namespace

std::string html_text(std::string_view words) {
  std::string escaped;
  for (const char c : printable(std::string(words))) {
    const bool is_markup = c == '<' || c == '>' || c == '&' || c == '"' || c == '\'';
    escaped += is_markup ? text("&#{};", int(c)) : std::string(1, c);
  }
  return escaped;
}

std::string html_bar(const std::string& label, double value, double largest) {
  if (value <= 0) return "<td></td>";
  return text(R"(<td class="number bar" style="--share:{:.1f}%">{}</td>)", 100 * value / largest, label);
}

std::string html_page(const std::string& title, const std::string& body) {
  return text(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{1}</style>
<h1>{0}</h1>
{2}</html>
)",
              html_text(title), html_style, body);
}

std::string report_html(const std::string& title, const Translation& translation, const Times& times) {
  const Page page(translation, times);
  return html_page(title, page.figures() + page.interface() + page.workspace() + page.kernels() + page.layers());
}

} // namespace ingot::translator
