// The part of the C++ and C interfaces that loads a weight file.
#include "emit/api/names.hpp"
#include "emit/api/parts.hpp"
#include "ingot/api/weight_file.hpp"

namespace ingot::translator {
namespace {

uint64_t file_bytes(const Interface& api) { return sizeof(ingot::detail::WeightFileHeader) + api.report.weight_bytes; }

} // namespace

void write_weight_file_types(Code& out, const Interface& api) {
  out.line(R"(
INGOT_UNEXPORTED inline constexpr uint64_t weight_fingerprint = {:#018x};
INGOT_UNEXPORTED inline constexpr size_t weight_file_bytes = {};

/// Room to read {}.weights into, for callers who do not map it.
struct WeightFile {{
  alignas(ingot::weight_file_alignment) unsigned char bytes[weight_file_bytes];
}};)",
           api.fingerprint.value_or(0), file_bytes(api), api.options.name);
}

void write_weights_class(Code& out) {
  out.append(R"(/// Refers to a weight file in the caller's memory, which must stay as it is. Copy it to share the file.
struct Weights {
  const void* data = nullptr;  ///< Null until a load succeeds.
  const char* error = nullptr; ///< Why the last load failed.

  /// Checks the file. After a failure, the earlier weights are still in use.
  INGOT_ABI_TAG ingot::Status load(const void* file, size_t bytes) {
    return ingot::detail::load_weights(*this, file, bytes, weight_fingerprint, weight_bytes);
  }
};

)");
}

CFunction c_weight_loader(const Interface& api) {
  CFunction loader{"int", api.options.name + "_load_weights", {}};
  loader.signature.add(api.options.name + "_weights*", "weights");
  loader.signature.add("const void*", "file");
  loader.signature.add("size_t", "bytes");
  return loader;
}

void declare_c_weights(Code& out, const Interface& api) {
  out.line(R"(
#define {1}_WEIGHT_FILE_BYTES {2}
#define {1}_WEIGHT_FILE_ALIGN {3}

/* Refers to a weight file in the caller's memory, which must stay as it is. Start from zeros. */
typedef struct {0}_weights {{
  const void* data;  /* Null until a load succeeds. */
  const char* error; /* Why the last load failed. */
}} {0}_weights;

/* Checks the file. After a failure, the earlier weights are still in use. */)",
           api.options.name, uppercase(api.options.name), file_bytes(api), weight_file_alignment);
  c_weight_loader(api).write(out, ";");
}

void define_c_weights(Code& out, const Interface& api) {
  out.blank();
  c_weight_loader(api).write(out, " {");
  out.line("  return int(ingot::detail::load_weights(*weights, file, bytes, {0}::weight_fingerprint, "
           "{0}::weight_bytes));\n}}",
           api.options.name);
}

} // namespace ingot::translator
