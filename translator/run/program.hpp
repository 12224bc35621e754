// Builds generated models into one program, and runs them through their C ABI.
#pragma once

#include "ingot/harness/protocol.hpp"
#include "run/cycles.hpp"
#include "run/data/data_set.hpp"
#include "run/toolchain.hpp"
#include "translate.hpp"

namespace ingot::translator {

/// A model with its C ABI. Those in one program need different names.
struct Unit {
  Options options;
  Model model;
  Generated generated;
};

struct ProgramSettings {
  Toolchain toolchain;
  /// Null for this machine.
  const Board* board = nullptr;
  int64_t threads = 1;
  /// In seconds for one model; zero for none.
  int64_t time_limit = 0;
  /// Where to build and leave the program, if not in a temporary folder.
  std::filesystem::path keep;
};

constexpr const char* speed_on_a_board = "add --optimize size, which is faster and smaller on a microcontroller";

/// Rewrites and emits a model that was imported with these options.
Unit make_unit(Model model, Options options, const ProgramSettings& settings);

/// For the compiler to find a unit's files in `folder`, and the headers of its custom operators.
Command include_flags_of(const std::filesystem::path& folder, const Unit& unit);

/// The model returned a status, or else it crashed or its two runs disagree.
struct RunError : Error {
  explicit RunError(const std::string& message, std::optional<Status> returned = {})
      : Error(message), status(returned) {}
  std::optional<Status> status;
};

struct Execution {
  NamedTensors outputs;
  harness::Latency latency{};
  /// For a traced model.
  std::vector<double> layer_seconds;
  /// On a board, in the place of times.
  std::optional<BoardCosts> costs;
  Ints layer_instructions;
  /// On a Cortex-M4.
  std::vector<Cycles> layer_cycles;
};

class TemporaryFolder;

class Program {
public:
  /// The units must outlive it.
  Program(std::vector<const Unit*> units, ProgramSettings settings);
  ~Program();

  /// Runs twice on a workspace that starts as 0xFF, and then for `seconds` more to measure the time. A streamed model
  /// takes a whole clip, whose first block is the one that runs twice.
  Execution run(const Unit& unit, const NamedTensors& inputs, double seconds = 0) const;

private:
  std::vector<const Unit*> units_;
  ProgramSettings settings_;
  std::unique_ptr<TemporaryFolder> temporary_;
  std::filesystem::path folder_;
  std::filesystem::path program_;
};

/// What Program::run() gives, from the translator's evaluator.
NamedTensors evaluate_model(const Model& model, const NamedTensors& inputs);

} // namespace ingot::translator
