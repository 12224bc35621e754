#include "report/quantization.hpp"

#include "report/format.hpp"
#include "report/html.hpp"
#include "report/terminal.hpp"

namespace ingot::translator {
namespace {

using quantizer::LayerOutcome;
using quantizer::QuantizedModel;

std::string percent_text(std::optional<double> share) {
  if (!share) return "";
  return *share >= 0.1                   ? text("{:.1f}%", 100 * *share)
         : *share >= 1e-4 || *share == 0 ? text("{:.2f}%", 100 * *share)
                                         : "<0.01%";
}

Json number_or_null(std::optional<double> number) { return number ? Json(*number) : Json(); }

/// "12 layers in int8, 1 in float32"
std::string count_formats(const QuantizedModel& outcome) {
  std::map<quantizer::Format, int> counts;
  for (const LayerOutcome& layer : outcome.layers) ++counts[layer.format];
  std::vector<std::string> parts;
  for (const auto& [format, count] : counts) {
    const char* const noun = !parts.empty() ? "" : count == 1 ? " layer" : " layers";
    parts.push_back(text("{}{} in {}", count, noun, format_name(format)));
  }
  return join(parts);
}

std::string describe_samples(const QuantizedModel& outcome) {
  return text("The error is measured on {} samples that were held back from the {} for calibration{}.",
              outcome.held_back_samples, outcome.calibration_samples,
              outcome.max_error ? ", and the budget is " + percent_text(outcome.max_error) : "");
}

std::string describe_unchanged(const QuantizedModel& outcome) {
  return "Nothing is gained, so the model is unchanged: " + outcome.why_unchanged + ".";
}

using TextTable = std::vector<std::vector<std::string>>;

TextTable output_table(const QuantizedModel& outcome) {
  TextTable rows = {{"output", "error", "at most", ""}};
  for (const auto& [name, error, bound, agreement] : outcome.outputs) {
    rows.push_back({name, percent_text(error), percent_text(bound), percent_text(agreement)});
    if (agreement) rows[0].back() = "top-1 agreement";
  }
  return rows;
}

TextTable port_table(const QuantizedModel& outcome) {
  TextTable rows = {{"int8 input or output", "scale", "zero point"}};
  for (const auto& [name, port] : outcome.ports)
    rows.push_back({name, text("{}", port.scale), text("{}", port.zero_point)});
  return rows;
}

/// All columns but the first are numbers.
std::string html_numbers(const TextTable& rows) {
  std::string html = "<table>";
  for (const std::vector<std::string>& row : rows) {
    html += "\n<tr>";
    for (const std::string& cell : row)
      html += text("<{}{}>{}", &row == rows.data() ? "th" : "td", &cell == row.data() ? "" : R"( class="number")",
                   html_text(cell));
  }
  return html + "</table>\n";
}

} // namespace

void print_quantization(const QuantizationReport& report) {
  const QuantizedModel& outcome = report.outcome;
  const auto print_section = [](const TextTable& rows, const std::string& alignment) {
    if (rows.size() == 1) return;
    print_table(rows, alignment);
    fmt::println("");
  };
  TextTable wide = {{"left wide", "node", "in", "because"}};
  for (const LayerOutcome& layer : outcome.layers) {
    if (!layer.reason.empty())
      wide.push_back({layer.origin.op, layer.origin.name, format_name(layer.format), layer.reason});
  }
  print_section(wide, "<<<<");
  print_section(port_table(outcome), "<>>");
  print_section(output_table(outcome), "<>>>");
  if (!outcome.why_unchanged.empty()) {
    fmt::println("{}\nWrote {}", printable(describe_unchanged(outcome)), printable(report.file.string()));
    return;
  }
  fmt::println("{}", outcome.outputs.empty() ? "The error is not measured without --data." : describe_samples(outcome));
  fmt::println("Wrote {}: {} from {}, with {}", printable(report.file.string()), format_bytes(report.bytes),
               format_bytes(report.original_bytes), count_formats(outcome));
  if (outcome.estimated_speedup)
    fmt::println("The cost model estimates {:.1f} times the speed of float; `ingot bench` measures it.",
                 *outcome.estimated_speedup);
}

Json quantization_json(const QuantizationReport& report) {
  const QuantizedModel& outcome = report.outcome;
  Json json = {{"file", report.file.string()},
               {"quantized", outcome.why_unchanged.empty()},
               {"why_unchanged", outcome.why_unchanged.empty() ? Json() : Json(outcome.why_unchanged)},
               {"original_bytes", report.original_bytes},
               {"bytes", report.bytes},
               {"max_error", number_or_null(outcome.max_error)},
               {"calibration_samples", outcome.calibration_samples},
               {"held_back_samples", outcome.held_back_samples},
               {"estimated_speedup", number_or_null(outcome.estimated_speedup)},
               {"outputs", Json::array()},
               {"layers", Json::array()},
               {"int8_ports", Json::array()},
               {"notes", outcome.notes}};
  for (const auto& [name, error, bound, agreement] : outcome.outputs)
    json["outputs"].push_back(
        {{"name", name}, {"error", error}, {"error_bound", bound}, {"top1_agreement", number_or_null(agreement)}});
  for (const auto& [origin, format, reason, error] : outcome.layers) {
    json["layers"].push_back({{"name", origin.name},
                              {"op", origin.op},
                              {"type", format_name(format)},
                              {"reason", reason.empty() ? Json() : Json(reason)},
                              {"error", number_or_null(error)}});
  }
  for (const auto& [name, port] : outcome.ports)
    json["int8_ports"].push_back({{"name", name}, {"scale", port.scale}, {"zero_point", port.zero_point}});
  return json;
}

std::string quantization_html(const QuantizationReport& report) {
  const QuantizedModel& outcome = report.outcome;
  std::string html = text(R"(<ul class="figures"><li><b>{}</b>before<li><b>{}</b>after)",
                          format_bytes(report.original_bytes), format_bytes(report.bytes));
  if (outcome.estimated_speedup)
    html += text("<li><b>{:.1f}</b>times as fast, by estimate", *outcome.estimated_speedup);
  html += "</ul>\n";
  if (!outcome.why_unchanged.empty()) html += text("<p>{}\n", html_text(describe_unchanged(outcome)));
  for (const std::string& note : outcome.notes) html += text("<p>Note: {}\n", html_text(note));
  if (!outcome.outputs.empty())
    html += text("<h2>Outputs</h2>\n<p>{}\n{}", describe_samples(outcome), html_numbers(output_table(outcome)));
  if (!outcome.ports.empty()) html += "<h2>Scales and zero points</h2>\n" + html_numbers(port_table(outcome));

  double largest = 0;
  for (const LayerOutcome& layer : outcome.layers) largest = std::max(largest, layer.error.value_or(0));
  html += text("<h2>Error by layer</h2>\n<p>{}. A layer's error is an estimate for the worst output if only that layer "
               "were quantised. With <code>--weights-only</code>, it is the error of the weights themselves.\n"
               R"(<table><tr><th>Operator<th>Node<th>Type<th class="number">Error<th>Left wide because)",
               count_formats(outcome));
  for (const auto& [origin, format, reason, error] : outcome.layers) {
    html += text("\n<tr><td>{}<td>{}<td>{}{}<td>{}", html_text(origin.op), html_text(origin.name), format_name(format),
                 html_bar(html_text(percent_text(error)), error.value_or(0), largest), html_text(reason));
  }
  return html_page(report.file.filename().string(), html + "</table>\n");
}

} // namespace ingot::translator
