// What `inspect --html` prints: one page that loads nothing and runs no script.
#pragma once

#include <filesystem>

#include "report/summary.hpp"

namespace ingot::translator {

struct Times {
  double best_seconds = 0;
  /// Empty if nothing was measured.
  std::vector<double> layer_seconds{};
  /// At the sizes of the measured run.
  Ints layer_multiply_adds{};
};

/// From what `bench --json` printed for the same layers.
Times read_times(const std::filesystem::path& file, const Report& report);

std::string report_html(const std::string& title, const Translation& translation, const Times& times);

// For the parts of the page.

/// The title is text, and the body HTML.
std::string html_page(const std::string& title, const std::string& body);
/// A cell that is shaded for its share of the largest value.
std::string html_bar(const std::string& label, double value, double largest);
/// Safe between tags and inside quotes.
std::string html_text(std::string_view words);
/// An SVG of each buffer's place in the workspace, over the layers that need it.
std::string workspace_picture(const Report& report);
/// The style sheet's class that gives this kernel its colour.
std::string colour_class(const std::string& kernel);
extern const char* const html_style;

} // namespace ingot::translator
