// libFuzzer: any .tflite file is translated, or refused with an Error.
#include "translate.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ingot::translator;
  const std::string bytes(data, data + size);
  if (!is_tflite(bytes)) return -1;
  try {
    const auto [proto, ports] = read_tflite(bytes, "");
    translate({proto, {}, ports}, {.goal = size % 8 == 0 ? Goal::size : Goal::speed, .c_api = true});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
