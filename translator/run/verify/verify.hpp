// Compares models with what they should give, many to a program.
#pragma once

#include "run/program.hpp"
#include "run/verify/compare.hpp"

namespace ingot::translator {

struct Case {
  std::filesystem::path model;
  std::string signature;
  /// Folders of data. Without any, the inputs are random.
  std::vector<std::filesystem::path> data;
  std::function<Options(const Source&)> options;
  /// One for all outputs, or one for each that the file declares.
  std::vector<Tolerance> tolerances = {{}};
};

/// What gives the expected outputs where the data has none.
enum class Oracle : uint8_t { automatic, onnx_runtime, evaluator };

struct VerifySettings {
  ProgramSettings program;
  /// Run the rewritten graph in the translator's evaluator, and build nothing.
  bool evaluate = false;
  Oracle oracle = Oracle::automatic;
  uint64_t seed = 0;
  /// After a mismatch, look for the first node whose output differs.
  bool per_layer = false;
};

enum class Outcome : uint8_t { pass, mismatch, refused, build_failed, status, crashed, inconclusive };

struct Verdict {
  Outcome outcome = Outcome::pass;
  /// Why it did not pass.
  std::string message;
  /// "the data", "ONNX Runtime 1.24.2" or "the evaluator"
  std::string reference;
  /// The inputs that had to be made constants.
  std::vector<std::string> bound;
  std::vector<std::string> notes;
  double largest_error = 0;
  Status status = Status::ok;
  /// Of the last run on a board.
  std::optional<BoardCosts> costs;
};

/// A case that fails in any way has a verdict that says so, and does not affect the others.
std::vector<Verdict> verify(const std::vector<Case>& cases, const VerifySettings& settings);

} // namespace ingot::translator
