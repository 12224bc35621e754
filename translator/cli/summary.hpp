// The parts of a translation that several commands show.
#pragma once

#include "cli/command.hpp"
#include "translate.hpp"

namespace ingot::cli {

/// Translates with progress shown, and prints the notes and warnings.
Translation translate_aloud(const Source& source, const Options& options);

int64_t multiply_adds(const Report& report);

/// The inputs, outputs and run-time sizes, and then what the model costs.
void print_summary(const Translation& translation);

/// "Conv, Relu (/features/0/Conv)"
std::string origins_text(const LayerReport& layer);
std::string outputs_text(const LayerReport& layer);

} // namespace ingot::cli
