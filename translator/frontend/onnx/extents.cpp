#include "frontend/onnx/extents.hpp"

#include <algorithm>

#include "frontend/common/operand_values.hpp"
#include "frontend/onnx/scope.hpp"
#include "ir/limits.hpp"

namespace ingot::translator {
namespace {

/// Below this, a generous bound is not worth a word.
constexpr int64_t noteworthy_bytes = 1 << 20;
/// Large enough for the windows and indices that follow, and small enough for all axes of an image.
constexpr int64_t stand_in_bound = 32;

std::optional<int64_t> least(std::optional<int64_t> a, std::optional<int64_t> b) {
  return a && b ? std::min(a, b) : a ? a : b;
}

/// The sizes of a shape that the caller does not choose.
std::vector<SymbolPtr> measured_sizes(const Shape& shape, const Model& model) {
  std::vector<SymbolPtr> sizes;
  for (const Dim& dim : shape) {
    for (const SymbolPtr& symbol : dim.named_symbols()) {
      if (std::ranges::count(model.sizes, symbol->name, &Symbol::name) == 0) sizes.push_back(symbol);
    }
  }
  return sizes;
}

void find_costly_sizes(const Graph& graph, const Model& model, std::map<int64_t, int64_t>& bytes_by_bound) {
  for (const auto& node : graph.nodes()) {
    for (const Graph* body : node->primitive->bodies()) find_costly_sizes(*body, model, bytes_by_bound);
    for (const Type& type : node->types) {
      for (const SymbolPtr& size : measured_sizes(type.shape, model)) {
        bytes_by_bound[size->upper] = std::max(bytes_by_bound[size->upper], max_bytes(type));
      }
    }
  }
}

} // namespace

const std::string& output_name(const Call& c, size_t output) {
  return c.proto().output(static_cast<int>(std::min(output, c.output_count() - 1)));
}

std::optional<int64_t> chosen_bound(const Call& c, OutputAxis where) {
  if (!c.wants_output(where.output)) return std::nullopt;
  const std::string& name = output_name(c, where.output);
  c.scope().importer.boundable.try_emplace(name);
  const auto chosen = c.options().bounds.find(name);
  if (chosen == c.options().bounds.end()) return std::nullopt;
  const Ints& bounds = chosen->second;
  if (bounds.size() == 1) return bounds[0];
  if (where.axis >= std::ssize(bounds)) fail("--bound {} needs one number, or one for each axis", shell_word(name));
  return bounds[where.axis];
}

std::optional<int64_t> declared_extent(const Call& c, OutputAxis where) {
  const auto declared = c.declared_shape(where.output);
  return declared && where.axis < std::ssize(*declared) ? (*declared)[where.axis] : std::nullopt;
}

int64_t ask_for_bound(const Call& c, size_t output, size_t operand, const std::string& other_cure) {
  std::vector<std::string> inputs;
  try {
    if (c.datum(operand).is_tensor()) c.refuse_unknown(operand);
  } catch (const NeedsConstant& need) {
    inputs = need.inputs;
  }
  const std::string& name = output_name(c, output);
  std::string message = text("{}: the data decides the size of its output {}, and nothing bounds that; add --bound {}",
                             describe(c.proto()), quoted_name(name), shell_word(name + "=N"));
  if (!other_cure.empty()) message += ", or " + other_cure;
  if (!inputs.empty()) message += ", or";
  for (const std::string& input : inputs) message += " --const " + shell_word(input + "=VALUE");
  auto& missing = c.scope().importer.missing_bounds;
  // A loop's body is imported several times, and a tensor may have several open axes.
  if (std::ranges::none_of(missing, [&](const auto& earlier) { return earlier.first == name; }))
    missing.emplace_back(name, NeedsConstant(message, inputs));
  return stand_in_bound;
}

void refuse_missing_bounds(const Importer& importer) {
  const auto& missing = importer.missing_bounds;
  if (missing.empty()) return;
  const NeedsConstant& first = missing.front().second;
  if (missing.size() == 1) throw NeedsConstant(first);
  std::vector<std::string> flags;
  std::vector<std::string> reasons;
  for (const auto& [name, need] : missing) {
    flags.push_back("--bound " + shell_word(name + "=N"));
    reasons.emplace_back(need.what());
  }
  // One constant may settle several, so only the first one's are sure to be needed.
  throw NeedsConstant(text("{} tensors need a bound. Give each its largest extent N:\n  {}\n{}", missing.size(),
                           join(flags, " "), join(reasons, "\n")),
                      first.inputs);
}

int64_t extent_bound(const Call& c, OutputAxis where, std::optional<int64_t> derived, size_t operand) {
  if (const auto chosen = chosen_bound(c, where)) return least(chosen, derived).value_or(0);
  if (derived) {
    c.scope().importer.boundable[output_name(c, where.output)] = derived;
    return *derived;
  }
  if (const auto declared = declared_extent(c, where)) return *declared;
  return ask_for_bound(c, where.output, operand);
}

Dim output_extent(const Call& c, Value size, OutputAxis where, std::optional<int64_t> derived, size_t operand) {
  const std::optional<int64_t> chosen = chosen_bound(c, where);
  // A size that follows from a loop's counter may have no useful bound of its own.
  if (const auto known = known_size(size); known && (known->is_constant() || (!chosen && largest_value(size)))) {
    return *known;
  }
  const int64_t bound = extent_bound(c, where, least(derived, largest_value(size)), operand);
  return measure(size, 0, bound, output_name(c, where.output));
}

int64_t part_count(const Call& c, size_t operand) {
  const int64_t count = c.known_length(operand);
  if (count > limits::listed_parts) fail("it lists {} parts, and the limit is {}", count, limits::listed_parts);
  return count;
}

void review_bounds(Importer& importer) {
  for (const auto& [name, bounds] : importer.options.bounds) {
    // A cut may have removed the tensor.
    if (importer.boundable.contains(name) || !importer.options.outputs.empty()) continue;
    std::vector<std::string> names;
    for (const auto& [candidate, derived] : importer.boundable) {
      if (derived && names.size() < 10) names.push_back(quoted_name(candidate));
    }
    fail("--bound names {}, which is no tensor whose size depends on the data{}", quoted_name(name),
         names.empty() ? "" : "; those are " + join(names));
  }

  std::map<int64_t, int64_t> bytes_by_bound;
  if (!importer.boundable.empty()) find_costly_sizes(*importer.model.graph, importer.model, bytes_by_bound);
  constexpr int most_notes = 3;
  int costly = 0;
  for (const auto& [name, derived] : importer.boundable) {
    if (!derived || bytes_by_bound[*derived] < noteworthy_bytes || ++costly > most_notes) continue;
    importer.model.notes.push_back(text("{} may have an extent of {}, which makes tensors of up to {:.1f} MB; if it "
                                        "stays smaller, --bound {} saves memory",
                                        quoted_name(name), *derived, double(bytes_by_bound[*derived]) / 1e6,
                                        shell_word(name + "=N")));
  }
  if (costly > most_notes) importer.model.notes.push_back(text("so it is with {} more tensors", costly - most_notes));
}

} // namespace ingot::translator
