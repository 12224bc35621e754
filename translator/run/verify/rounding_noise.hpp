// Measures how far a model's outputs can move when its coarse roundings fall differently.
//
// Two sound runtimes round a few quantised values, and most 16-bit floats, to different neighbours, and later layers
// amplify that by an amount that only the model and its inputs can tell. So the evaluator runs the graph again with its
// roundings disturbed, as in Monte Carlo arithmetic.
#pragma once

#include <random>

#include "run/data/data_set.hpp"
#include "run/verify/compare.hpp"

namespace ingot::translator {

/// Which roundings are disturbed.
enum class Roundings : uint8_t {
  none,
  /// Those that generated code makes: quantisation, casts to narrow floats, and those that options ask for.
  explicit_ones,
  /// Also that of each result to 16 bits, where a runtime computes in the model's own type.
  all,
};

struct Disturbance {
  Roundings roundings = Roundings::none;
  std::optional<DType> half;
  /// 1 or -1 pushes all explicit roundings one way, as another rule for ties does; 0 pushes each at random.
  double direction = 0;
  std::mt19937_64 bits{1}; // NOLINT(cert-msc32-c,cert-msc51-cpp): verdicts must repeat.
};

class RoundingNoise {
public:
  RoundingNoise(const Source& source, const Options& options, NamedTensors inputs);

  /// Whether the model has 16-bit floats.
  bool has_halves() const { return disturbance_->half.has_value(); }
  /// Whether it has any rounding to disturb.
  bool is_coarse() const { return has_halves() || explicit_count_ > 0; }
  /// How many runs are affordable.
  int64_t run_limit() const;

  /// The evaluator's outputs, with nothing disturbed.
  const NamedTensors& plain_outputs();
  /// The same with another seed for the random operators.
  NamedTensors reseeded_outputs(int64_t seed);
  /// Makes run number `run`, and widens each output's spread to what that shows.
  void measure(Roundings roundings, int64_t run, std::map<std::string, Spread>& spreads);

private:
  void prepare(Graph& graph, const Options& options);

  Model model_;
  NamedTensors inputs_;
  std::shared_ptr<Disturbance> disturbance_ = std::make_shared<Disturbance>();
  std::optional<NamedTensors> plain_;
  int64_t explicit_count_ = 0;
  double work_ = 0;
};

} // namespace ingot::translator
