// The workspace over time: layers run from left to right, and offsets upwards.
#include <algorithm>

#include "report/format.hpp"
#include "report/html.hpp"

namespace ingot::translator {
namespace {

// In pixels. A picture that has too many layers for the usual width scrolls.
constexpr double usual_width = 1090;
constexpr double narrowest_layer = 1;
constexpr double height = 300;
constexpr double left = 76;
constexpr double top = 10;
constexpr double margin = 30;
constexpr double label_spacing = 60;

/// The least of 1, 2, 5, 10, 20 and so on that is at least `least`.
int64_t round_step(double least) {
  for (int64_t decade = 1;; decade *= 10) {
    for (const int64_t step : {decade, 2 * decade, 5 * decade}) {
      if (double(step) >= least) return step;
    }
  }
}

} // namespace

std::string workspace_picture(const Report& report) {
  const auto layers = double(report.layers.size());
  const double layer_width = std::max(usual_width / layers, narrowest_layer);
  const double right = left + layers * layer_width;
  const double byte_height = height / double(report.workspace_bytes);
  const auto y_of = [&](int64_t offset) { return top + height - double(offset) * byte_height; };

  std::string svg = text(R"(<div class="picture"><svg width="{:.0f}" height="{}" role="img" aria-label="Workspace">)",
                         right + margin, top + height + margin);
  for (int64_t offset = 0; offset <= report.workspace_bytes; offset += round_step(label_spacing / 2 / byte_height)) {
    svg += text(R"(<line x1="{0}" x2="{1:.1f}" y1="{2:.1f}" y2="{2:.1f}"/>)", left, right, y_of(offset));
    svg += text(R"(<text x="{}" y="{:.1f}" dy="4" text-anchor="end">{}</text>)", left - 8, y_of(offset),
                format_bytes(offset));
  }
  for (int64_t layer = 0; layer < std::ssize(report.layers); layer += round_step(label_spacing / layer_width)) {
    svg += text(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}{}</text>)",
                left + (double(layer) + 0.5) * layer_width, top + height + 18, layer == 0 ? "layer " : "", layer);
  }
  for (const auto& [name, offset, bytes, first, last] : report.buffers) {
    if (bytes == 0) continue;
    svg += text("\n<a href=\"#layer-{}\">", first);
    svg += text(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}">)",
                colour_class(report.layers[first].kernel), left + double(first) * layer_width, y_of(offset + bytes),
                double(last - first + 1) * layer_width, std::max(double(bytes) * byte_height, 1.5));
    svg += text("<title>{}: {} at offset {}, layers {} to {}</title></rect></a>", html_text(name), format_bytes(bytes),
                offset, first, last);
  }
  return svg + "\n</svg></div>\n";
}

} // namespace ingot::translator
