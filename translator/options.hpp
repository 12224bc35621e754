// Everything that the user can choose about a translation.
#pragma once

#include <iosfwd>

#include "ir/tensor.hpp"
#include "ops/integer/block_weights.hpp"

namespace ingot::translator {

/// A fixed size has equal ends.
struct SizeRange {
  int64_t lower;
  int64_t upper;
  bool operator==(const SizeRange&) const = default;
};

/// One extent of --shape: a number or a range, or else the name of a dimension.
struct ExtentChoice {
  std::optional<SizeRange> range{};
  std::string name{};
};

struct StatePair {
  std::string output;
  std::string input;
};

/// The named dimension that is time, and how many of its steps a run takes.
struct StreamChoice {
  std::string dimension;
  SizeRange block;
};

/// One entry of a NumPy index.
struct IndexEntry {
  enum class Kind : uint8_t { integer, range, ellipsis, new_axis };
  Kind kind;
  std::optional<int64_t> start{}; ///< Or the integer.
  std::optional<int64_t> stop{};
  int64_t step = 1;
};
using NumpyIndex = std::vector<IndexEntry>;

enum class Goal : uint8_t { speed, size };

/// What the factors of large products are rounded to. Their sums are float32 either way.
enum class Precision : uint8_t { float32, bfloat16 };

/// `automatic` puts small weights in the header, and large ones in a file beside it that the assembler includes.
enum class WeightStorage : uint8_t { automatic, header, source, file };

struct Options {
  // What the model takes and gives.
  std::map<std::string, std::vector<ExtentChoice>> shapes{}; ///< --shape
  std::map<std::string, SizeRange> dims{};                   ///< --dim
  std::map<std::string, Tensor> constants{};                 ///< --const
  std::vector<std::string> inputs{};                         ///< --input
  std::vector<std::string> outputs{};                        ///< --output
  std::map<std::string, NumpyIndex> output_indices{};
  std::vector<StatePair> states{};      ///< --state
  std::optional<StreamChoice> stream{}; ///< --stream
  std::map<std::string, Ints> bounds{}; ///< --bound
  std::optional<int64_t> max_iterations{};
  std::vector<std::string> custom_operator_files{}; ///< --custom-ops

  // How it is rewritten.
  Goal goal = Goal::speed;
  Precision precision = Precision::float32;
  bool float16_caches = false;      ///< --cache-type
  std::optional<int64_t> max_ram{}; ///< In bytes.
  /// Names of passes to leave out; "all" keeps only those that the kernels cannot do without.
  std::vector<std::string> skipped_passes{};
  /// Gets the graph after importing and after each pass that changed it.
  std::ostream* dump = nullptr;

  // What is generated.
  std::string name = "net"; ///< An identifier.
  bool c_api = false;
  bool c_executor = false; ///< Adds a C function that takes an executor.
  /// Adds a source file with the layers, which the header can call in place of its own.
  bool layers_source = false;
  bool portable = false; ///< Puts the builds for each instruction set into source files.
  WeightStorage weights = WeightStorage::automatic;
  /// Calls `extern "C" void ingot_trace(int)` with its number before each layer, and with the count after the last.
  bool trace = false;
};

inline BlockForm block_form_for(const Options& options) {
  return options.weights == WeightStorage::file ? BlockForm::replaceable : BlockForm::compact;
}

} // namespace ingot::translator
