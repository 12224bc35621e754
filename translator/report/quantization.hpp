// What `ingot quantize` says of its result: on a terminal, as JSON and as a page.
#pragma once

#include "quantize/quantize.hpp"
#include "report/json.hpp"

namespace ingot::translator {

struct QuantizationReport {
  quantizer::QuantizedModel outcome;
  std::filesystem::path file;
  /// Of the files, with their external data.
  int64_t original_bytes;
  int64_t bytes;
};

void print_quantization(const QuantizationReport& report);
Json quantization_json(const QuantizationReport& report);
std::string quantization_html(const QuantizationReport& report);

} // namespace ingot::translator
