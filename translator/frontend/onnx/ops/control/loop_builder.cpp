#include "frontend/onnx/ops/control/loop_builder.hpp"

#include <algorithm>

#include "frontend/common/boundary_type.hpp"
#include "frontend/common/operand_values.hpp"
#include "frontend/onnx/extents.hpp"
#include "frontend/onnx/scope.hpp"
#include "ops/control.hpp"
#include "ops/indexing/ragged.hpp"

namespace ingot::translator {
namespace {

/// Each round follows the sizes through one more pass.
constexpr int64_t most_rounds = 40;
/// More trips than this bound nothing that grows.
constexpr int64_t most_useful_trips = 1 << 24;

/// How the upper bound of one extent has moved from round to round.
struct Growth {
  int64_t times = 0;
  int64_t last_step = 0;
  std::optional<int64_t> limit{};
};

class LoopBuilder {
public:
  LoopBuilder(const Call& c, const LoopStart& start, const PassBuilder& build_pass)
      : c_(c), start_(start), build_pass_(build_pass) {
    const int64_t last = std::max<int64_t>(start.trips.upper() - 1, 0);
    counter_ =
        std::make_shared<const Symbol>(Symbol{Symbol::Kind::named, start.graph.fresh_size_name("pass"), 0, last, 0, 0});
    for (const Datum& datum : start.carried) types_.push_back(boundary_type_of(datum, [](const Dim&) { return true; }));
  }

  LoopResults build() {
    std::vector<std::string>& warnings = c_.model().warnings;
    const size_t earlier_warnings = warnings.size();
    do {
      if (++round_ > most_rounds) fail("the shapes of the values that it carries do not settle");
      warnings.resize(earlier_warnings);
      build_body();
    } while (widen_forms());
    return attach_body();
  }

private:
  bool is_visible(const Dim& size) const { return is_visible_outside(size, *body_, counter_); }
  BoundaryType type_in_body(const Datum& datum) const {
    return boundary_type_of(datum, [this](const Dim& size) { return is_visible(size); });
  }

  void build_body() {
    body_ = std::make_shared<Graph>(&start_.graph);
    initial_.clear();
    Data carried;
    for (size_t i = 0; i < types_.size(); ++i) {
      Values parts;
      for (const Value part : pack(start_.carried[i], types_[i], start_.graph)) {
        initial_.push_back(part);
        parts.push_back(body_->add_input(part.type()));
      }
      auto next = parts.cbegin();
      carried.push_back(unpack(next, types_[i], output_name(c_, start_.outputs[i])));
    }
    Values& counters = c_.scope().importer.loop_counters;
    counters.push_back(size_scalar(*body_, Dim(counter_)));
    const std::shared_ptr<void> leave(nullptr, [&](void*) { counters.pop_back(); });
    pass_ = build_pass_(*body_, Dim(counter_), carried);
  }

  // Finding the types

  bool widen_forms() {
    bool changed = false;
    for (size_t i = 0; i < types_.size(); ++i) {
      const BoundaryType& before = types_[i];
      BoundaryType after = merge(before, type_in_body(pass_.carried[i]));
      if (after.tensor && after.tensor->mixes_ranks && !after.is_sequence) {
        fail("the rank of {} changes from one pass to the next", quoted_name(output_name(c_, start_.outputs[i])));
      }
      if (after.is_sequence) hold_back(i, 0, before.length, after.length);
      // One pass may need more rows than it leaves in use, but no more than that.
      after.capacity = std::max(after.capacity, after.length.upper);
      for (int64_t axis = 0; before.tensor && after.tensor && axis < before.tensor->rank(); ++axis) {
        hold_back(i, axis + (after.is_sequence ? 1 : 0), before.tensor->extents[axis], after.tensor->extents[axis]);
      }
      changed |= after != before;
      types_[i] = after;
    }
    return changed;
  }

  /// Keeps an extent from changing in every round, by jumping to where it will end.
  void hold_back(size_t value, int64_t axis, const CommonExtent& before, CommonExtent& after) {
    if (after.lower < before.lower && round_ > 1) after.lower = 0;
    if (after.upper <= before.upper) return;
    Growth& growth = growths_[{value, axis}];
    if (!growth.limit) {
      growth.limit = limit_of(value, axis, growth, before.upper, after.upper);
      growth.last_step = after.upper - before.upper;
      ++growth.times;
    }
    if (growth.limit) after = CommonExtent::between(after.lower, std::max(*growth.limit, before.upper));
  }

  std::optional<int64_t> limit_of(size_t value, int64_t axis, const Growth& growth, int64_t before,
                                  int64_t after) const {
    const OutputAxis where{start_.outputs[value], axis};
    const bool is_length = types_[value].is_sequence && axis == 0;
    const bool is_element = types_[value].is_sequence && axis > 0;
    if (const auto chosen = is_element ? std::nullopt : chosen_bound(c_, where)) return chosen;
    const int64_t trips = std::max<int64_t>(start_.trips.upper(), 1);
    if (round_ > trips) return before;
    // The tensors in a sequence mostly follow other values, and settle once those have.
    if (growth.times < (is_element ? 4 : 1)) return std::nullopt;

    const bool is_steady = after - before <= growth.last_step;
    if (is_steady && trips <= most_useful_trips) return (after + Dim(trips - round_) * (after - before)).value();
    if (trips < most_rounds - 4) return std::nullopt;
    if (is_length) {
      c_.model().notes.push_back(
          text("the sequence {} holds up to {} tensors; --bound {} or --max-iterations N sets that",
               quoted_name(output_name(c_, where.output)), std::max(default_capacity, after),
               shell_word(output_name(c_, where.output) + "=N")));
      return std::max(default_capacity, after);
    }
    if (const auto bound = is_element ? chosen_bound(c_, where) : declared_extent(c_, where)) return bound;
    return std::max(ask_for_bound(c_, where.output, 0, "--max-iterations N"), after);
  }

  // Adding the node

  static bool always_holds(Value condition) { return !condition || known_size(condition) == Dim(1); }

  LoopResults attach_body() {
    Values outputs;
    for (size_t i = 0; i < types_.size(); ++i) {
      for (const Value part : pack(pass_.carried[i], types_[i], *body_)) outputs.push_back(part);
    }
    const bool is_conditional = !always_holds(start_.condition) || !always_holds(pass_.condition);
    if (is_conditional) {
      body_->add_input({DType::boolean, {}});
      initial_.push_back(start_.condition ? start_.condition : scalar(start_.graph, 1, DType::boolean));
      outputs.push_back(pass_.condition ? pass_.condition : scalar(*body_, 1, DType::boolean));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      outputs[i] = conform(outputs[i], initial_[i].shape());
      body_->carried.push_back({i, i});
    }
    std::vector<BoundaryType> collected;
    for (const Datum& datum : pass_.collected) {
      if (!datum.is_tensor()) fail("only tensors can be collected from the passes of a loop");
      for (const Value part : pack(datum, collected.emplace_back(type_in_body(datum)), *body_)) outputs.push_back(part);
    }
    body_->set_outputs(outputs);

    Values inputs = initial_;
    inputs.insert(inputs.end(), body_->captures().begin(), body_->captures().end());
    return results_of(start_.graph.add(Loop(body_, counter_, start_.trips, is_conditional), inputs), collected,
                      is_conditional);
  }

  LoopResults results_of(const Values& outputs, const std::vector<BoundaryType>& collected, bool is_conditional) const {
    LoopResults results;
    auto next = outputs.begin();
    for (size_t i = 0; i < types_.size(); ++i) {
      const Datum last = unpack(next, types_[i], output_name(c_, start_.outputs[i]));
      results.carried.push_back(is_optional(pass_.carried[i]) ? last : present_content(last));
    }
    results.condition = is_conditional ? *next++ : scalar(start_.graph, 1, DType::boolean);
    const Dim passes = is_conditional ? measure(outputs.back(), 0, start_.trips.upper(), "passes") : start_.trips;
    for (const BoundaryType& type : collected) {
      const CommonType element = type.tensor.value_or(CommonType{type.dtype});
      const Value rows = *next++;
      const Value stacked =
          element.exact() ? slice(rows, 0, 0, passes) : Table{element, rows, *next++, passes}.stacked();
      results.collected.emplace_back(stacked).half = type.half;
    }
    return results;
  }

  const Call& c_;
  const LoopStart& start_;
  const PassBuilder& build_pass_;
  SymbolPtr counter_;
  std::vector<BoundaryType> types_;
  std::map<std::pair<size_t, int64_t>, Growth> growths_;
  int64_t round_ = 0;
  // Of the latest round.
  std::shared_ptr<Graph> body_;
  Values initial_;
  LoopResults pass_;
};

} // namespace

LoopResults build_loop(const Call& c, const LoopStart& start, const PassBuilder& build_pass) {
  return LoopBuilder(c, start, build_pass).build();
}

} // namespace ingot::translator
