// One case on its way through verify(): translated first, and judged once it has been built.
#pragma once

#include <list>

#include "run/verify/assessment.hpp"
#include "run/verify/verify.hpp"

namespace ingot::translator {

class PreparedCase {
public:
  using Runner = std::function<NamedTensors(const Unit&, const NamedTensors&)>;

  /// Reads the data and translates. The units' names start with `name`.
  PreparedCase(const Case& subject, const VerifySettings& settings, const std::string& name);

  /// Usually one. Data sets of different shapes or constants need one each.
  const std::list<Unit>& units() const { return units_; }

  /// Runs each data set, up to the first mismatch.
  Verdict judge(const Runner& run) const;

private:
  struct Check {
    const Unit* unit;
    DataSet data;
    std::string label;
    /// Whether it runs only if those before it have shown too little.
    bool is_fallback = false;
  };

  void add_check(DataSet data, const std::string& label);
  void add_random_checks();
  const Unit& add_unit(Model model, Options options);
  /// Records in `verdict` which oracle it was.
  NamedTensors consult_oracle(const Unit& unit, const NamedTensors& inputs, Verdict& verdict) const;
  Tolerance tolerance_for(const std::string& output) const;
  Expectation expecting(NamedTensors outputs, Reference reference) const;
  /// What more can be said of a mismatch, in lines that each start with a line break.
  std::string narrow_down(const Check& check, const Expectation& expectation) const;
  std::string first_divergence(const Check& check) const;

  const Case* case_;
  const VerifySettings* settings_;
  std::string name_;
  Source source_;
  Options options_;
  std::list<Unit> units_;
  std::vector<Check> checks_;
};

} // namespace ingot::translator
