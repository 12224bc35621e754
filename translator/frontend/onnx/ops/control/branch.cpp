// If.
#include <algorithm>

#include "frontend/common/boundary_type.hpp"
#include "frontend/common/operand_values.hpp"
#include "frontend/onnx/extents.hpp"
#include "frontend/onnx/ports.hpp"
#include "ir/model.hpp"
#include "ops/control.hpp"
#include "ops/source.hpp"

namespace ingot::translator {
namespace {

constexpr std::array<const char*, 2> arm_names = {"then_branch", "else_branch"};

struct Arm {
  std::shared_ptr<Graph> body;
  Data results{};
  std::optional<StatusError> failure{};

  BoundaryType type_of(size_t output) const {
    return boundary_type_of(results.at(output), [this](const Dim& size) { return is_visible_outside(size, *body); });
  }

  /// The elements of an output that is a shape, or the like, in terms of sizes that the outside knows.
  std::optional<Shape> sizes(size_t output) const {
    constexpr int64_t most_elements = 16;
    if (!results[output].is_tensor()) return std::nullopt;
    const Value x = results[output].parts[0];
    if (!is_integer(x.dtype()) || !is_fixed(x.shape()) || element_count(x.shape()).value() > most_elements)
      return std::nullopt;
    const auto elements = known_sizes(x);
    const auto is_usable = [this](const Dim& size) {
      return size.lower() >= INT32_MIN && size.upper() <= INT32_MAX && is_visible_outside(size, *body);
    };
    return elements && std::ranges::all_of(*elements, is_usable) ? elements : std::nullopt;
  }
};

using Arms = std::array<Arm, 2>;

/// Merged decoders give an empty tensor, which their input could not take, for a cache that stays as it is.
Data import_results(const Call& c, size_t index, Graph& body) {
  Data results = c.import_body(arm_names[index], body, {});
  for (size_t i = 0; i < results.size(); ++i) {
    const Value past = results[i].is_tensor() ? state_fed_by(c, i) : Value{};
    if (!past) continue;
    Value& next = results[i].parts[0];
    const bool has_no_batch = next.rank() > 0 && past.rank() > 0 && next.dim(0) == 0 && past.dim(0).lower() > 0;
    if (may_feed(next.shape(), past.shape()) && !has_no_batch) continue;
    if (element_count(next.shape()) != 0) {
      fail("its {} gives the state {} the shape {}, which its input of the shape {} can never take; give the input's "
           "sizes ranges, or choose the other branch with --const",
           arm_names[index], quoted_name(output_name(c, i)), to_string(next.shape()), to_string(past.shape()));
    }
    next = body.capture(past);
  }
  return results;
}

Arm import_arm(const Call& c, size_t index) {
  Arm arm{std::make_shared<Graph>(&c.graph())};
  try {
    arm.results = import_results(c, index, *arm.body);
  } catch (const StatusError& error) {
    arm.failure = error;
    return arm;
  }
  if (arm.results.size() < c.output_count()) {
    fail("its {} has {} outputs, not {}", arm_names[index], arm.results.size(), c.output_count());
  }
  return arm;
}

/// A tensor has one rank, so where the arms disagree, only one can stay: that of the declared rank, or else the first.
void give_up_on_other_rank(const Call& c, Arms& arms) {
  for (size_t i = 0; i < c.output_count(); ++i) {
    const Datum first = content_of(arms[0].results[i]);
    const Datum second = content_of(arms[1].results[i]);
    if (!c.wants_output(i) || !first.is_tensor() || !second.is_tensor()) continue;
    if (first.parts[0].rank() == second.parts[0].rank()) continue;
    const auto declared = c.declared_shape(i);
    const size_t loser = declared && std::ssize(*declared) == second.parts[0].rank() ? 0 : 1;
    arms[loser].failure =
        StatusError(Status::shape_mismatch, text("the branches give {} the shapes {} and {}, of different ranks",
                                                 quoted_name(output_name(c, i)), to_string(first.parts[0].shape()),
                                                 to_string(second.parts[0].shape())));
    return;
  }
}

/// Keeps shapes that the arms choose between in the algebra of sizes.
Value chosen_sizes(Value condition, const Shape& first, const Shape& second, const Type& type) {
  const Dim taken = first == second ? 0 : measure(condition, 0, 1, "branch");
  Shape sizes;
  for (size_t i = 0; i < first.size(); ++i) {
    const Dim size = second[i] + taken * (first[i] - second[i]);
    sizes.push_back(
        min(max(size, std::min(first[i].lower(), second[i].lower())), std::max(first[i].upper(), second[i].upper())));
  }
  return reshape(sizes_vector(condition.graph(), sizes, type.dtype), type.shape);
}

/// A state that one arm keeps has the sizes that the other arm gives it.
void equate_kept_states(const Call& c, const Arms& arms) {
  for (size_t i = 0; i < c.output_count(); ++i) {
    const Value past = state_fed_by(c, i);
    for (size_t arm = 0; past && arm < 2; ++arm) {
      const Datum& kept = arms[arm].results[i];
      const Datum& made = arms[1 - arm].results[i];
      if (!kept.is_tensor() || !made.is_tensor() || kept.parts[0].from<Input>() == nullptr) continue;
      for (int64_t axis = 0; axis < past.rank(); ++axis)
        c.scope().importer.sizes.equate(past.dim(axis), made.parts[0].dim(axis));
    }
  }
}

Data join_arms(const Call& c, Value condition, const Arms& arms) {
  equate_kept_states(c, arms);
  Data results(c.output_count());
  std::vector<std::pair<size_t, BoundaryType>> types;
  std::array<Values, 2> outputs;
  for (size_t i = 0; i < results.size(); ++i) {
    if (!c.wants_output(i)) continue;
    const auto first = arms[0].sizes(i);
    const auto second = arms[1].sizes(i);
    if (first && second && arms[0].results[i].parts[0].type() == arms[1].results[i].parts[0].type()) {
      results[i] = chosen_sizes(condition, *first, *second, arms[0].results[i].parts[0].type());
      continue;
    }
    const BoundaryType& type = types.emplace_back(i, merge(arms[0].type_of(i), arms[1].type_of(i))).second;
    for (size_t arm = 0; arm < 2; ++arm) {
      for (const Value part : pack(arms[arm].results[i], type, *arms[arm].body)) outputs[arm].push_back(part);
    }
  }

  Values inputs{condition};
  for (size_t arm = 0; arm < 2; ++arm) {
    arms[arm].body->set_outputs(outputs[arm]);
    inputs.insert(inputs.end(), arms[arm].body->captures().begin(), arms[arm].body->captures().end());
  }
  const Values parts = c.graph().add(Branch({arms[0].body, arms[1].body}, c.graph().fresh_size_name("if")), inputs);
  auto next = parts.begin();
  for (const auto& [output, type] : types) results[output] = unpack(next, type, output_name(c, output));
  return results;
}

Data branch(Call& c) {
  const Value condition = cast(reshape(c[0], {}), DType::boolean);
  if (const auto known = known_size(condition); known && known->is_constant()) {
    c.ignore({arm_names[*known == 0 ? 0 : 1]});
    return import_results(c, *known == 0 ? 1 : 0, c.graph());
  }
  const size_t earlier_warnings = c.model().warnings.size();
  Arms arms{import_arm(c, 0), import_arm(c, 1)};
  if (!arms[0].failure && !arms[1].failure) give_up_on_other_rank(c, arms);
  const size_t loser = arms[0].failure ? 0 : 1;
  const std::optional<StatusError>& failure = arms[loser].failure;
  if (!failure) return join_arms(c, condition, arms);

  // The other arm then needs no branch around it, and its shapes stay as well known as they are.
  c.model().warnings.resize(earlier_warnings);
  c.warn(text("the model returns a Status when it takes the {}, which cannot run at these sizes: {}", arm_names[loser],
              failure->what()));
  const Value is_spared = loser == 0 ? logical_not(condition) : condition;
  measure(is_spared, 1, 1, "branch", failure->status);
  return import_results(c, 1 - loser, c.graph());
}

} // namespace

void add_branch_ops(Operators& ops) { ops.add("If", since(1), branch); }

} // namespace ingot::translator
