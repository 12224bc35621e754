// The parts of a translation that several commands show.
#pragma once

#include "translate.hpp"

namespace ingot::translator {

int64_t multiply_adds(const Report& report);

/// The part of the work, from 0 to 1, that is done in floating point. A layer's work is its multiply-adds, and at least
/// a few for each element that it writes.
double float_share(const Report& report);

/// Prints the model's notes and warnings.
void print_remarks(const Model& model);

/// The note on an input that had to become a constant.
std::string binding_note(const std::string& input);

void print_layers(const Report& report);
/// The nodes of a quantised model that compute in float, if there are any.
void print_float_layers(const Model& model);

/// The inputs, outputs and run-time sizes, and then what the model costs.
void print_summary(const Translation& translation);

/// "Conv, Relu (/features/0/Conv)"
std::string origins_text(const LayerReport& layer);
std::string outputs_text(const LayerReport& layer);

} // namespace ingot::translator
