#include "frontend/onnx/input_shapes.hpp"

#include <algorithm>
#include <numeric>

#include "ir/limits.hpp"

namespace ingot::translator {
namespace {

std::string describe_declaration(const Declaration& input) {
  if (!input.shape) return quoted_name(input.name);
  std::vector<std::string> extents;
  for (const DeclaredExtent& extent : *input.shape) {
    if (extent.size)
      extents.push_back(std::to_string(*extent.size));
    else
      extents.push_back(extent.name.empty() ? "?" : shell_word(extent.name));
  }
  return text("{} [{}]", quoted_name(input.name), join(extents, ", "));
}

class Chooser {
public:
  explicit Chooser(Importer& importer)
      : options_(importer.options), model_(importer.model), implied_(importer.sizes), ranges_(importer.options.dims) {
    if (options_.stream) ranges_[options_.stream->dimension] = options_.stream->block;
  }

  /// What --shape says of a named dimension holds for the other inputs that use the name.
  void learn(const Declaration& input) {
    for (const DeclaredExtent& extent : input.shape.value_or(std::vector<DeclaredExtent>{})) names_.insert(extent.name);
    const auto chosen = options_.shapes.find(input.name);
    if (chosen == options_.shapes.end() || !input.shape) return;
    if (chosen->second.size() != input.shape->size()) {
      fail("--shape gives the input {} {} axes, but it has {}", quoted_name(input.name), chosen->second.size(),
           input.shape->size());
    }
    for (size_t axis = 0; axis < chosen->second.size(); ++axis) {
      const DeclaredExtent& declared = (*input.shape)[axis];
      const std::optional<SizeRange>& range = chosen->second[axis].range;
      if (range && !declared.name.empty()) ranges_.emplace(declared.name, *range);
      if (const int64_t size = declared.size.value_or(0); range && size > 0 && *range != SizeRange{size, size}) {
        model_.warnings.push_back(
            text("--shape changes axis {} of {}, which the model fixes at {}", axis, quoted_name(input.name), size));
      }
    }
  }

  void assume_single_batch(const Declaration& input) {
    if (options_.shapes.contains(input.name) || !input.shape || input.shape->empty()) return;
    const DeclaredExtent& batch = input.shape->front();
    if (batch.size || (!batch.name.empty() && !ranges_.emplace(batch.name, SizeRange{1, 1}).second)) return;
    const std::string flag = batch.name.empty() ? "--shape" : "--dim " + shell_word(batch.name + "=N");
    model_.notes.push_back(
        text("the first dimension of {} is taken to be 1; {} sets it", quoted_name(input.name), flag));
  }

  Shape shape(const Declaration& input) {
    const auto chosen = options_.shapes.find(input.name);
    Shape result = chosen != options_.shapes.end() ? chosen_shape(input, chosen->second) : declared_shape(input);
    if (std::ssize(result) > limits::rank)
      fail("the input {} has {} axes, and the limit is {}", quoted_name(input.name), result.size(), limits::rank);
    return result;
  }

  void refuse_what_is_open(const std::vector<Declaration>& inputs) const {
    if (missing_flags_.empty()) return;
    // Exporters make up names such as s48, which mean something only beside their input.
    std::vector<std::string> declared;
    for (const Declaration& input : inputs) declared.push_back(describe_declaration(input));
    fail("the model leaves some sizes open. Give each a number N, or a range such as 1..256:\n  {}\nIts inputs: {}",
         join(missing_flags_, " "), join(declared, ", "));
  }

private:
  Shape chosen_shape(const Declaration& input, const std::vector<ExtentChoice>& extents) {
    Shape result;
    for (const ExtentChoice& extent : extents) {
      if (!extent.range) {
        result.push_back(extent.name.empty() ? as_declared(input, result.size()) : named(extent.name));
        continue;
      }
      const std::string declared = input.shape ? (*input.shape)[result.size()].name : "";
      const bool shares_name = !declared.empty() && ranges_.at(declared) == *extent.range;
      result.push_back(size(shares_name ? declared : text("{}_{}", input.name, result.size()), *extent.range));
    }
    return result;
  }

  Dim as_declared(const Declaration& input, size_t axis) {
    const DeclaredExtent extent = input.shape ? (*input.shape)[axis] : DeclaredExtent{};
    if (extent.size) return *extent.size;
    if (!extent.name.empty()) return named(extent.name);
    fail("--shape leaves axis {} of {} open; give it a number, or a range such as 1..256", axis,
         quoted_name(input.name));
  }

  Shape declared_shape(const Declaration& input) {
    if (!input.shape) {
      ask("--shape " + shell_word(input.name + "=NxN..."));
      return {};
    }
    Shape result;
    std::vector<std::string> pattern;
    bool has_open_extent = false;
    for (const DeclaredExtent& extent : *input.shape) {
      const bool is_open = !extent.size && extent.name.empty() && !result.empty();
      result.push_back(extent.size || extent.name.empty() ? Dim(extent.size.value_or(1)) : named(extent.name));
      pattern.push_back(is_open ? "N" : extent.name.empty() ? to_string(result.back()) : range_text(extent.name));
      has_open_extent |= is_open;
    }
    if (has_open_extent) ask("--shape " + shell_word(input.name + "=" + join(pattern, "x")));
    return result;
  }

  std::string range_text(const std::string& name) const {
    if (!ranges_.contains(name)) return "N";
    const SizeRange& range = ranges_.at(name);
    return range.lower == range.upper ? std::to_string(range.lower) : text("{}..{}", range.lower, range.upper);
  }

  Dim named(const std::string& name) {
    if (ranges_.contains(name)) return size(name, ranges_.at(name));
    if (const auto known = implied_.formulas.find(name); known != implied_.formulas.end()) {
      if (const std::optional<Dim> value = from_graph(name, known->second)) return *value;
    }
    // Older exporters write "past_sequence_length + 1" where any number of tokens may be new, so the graph comes first.
    const std::optional<SizeFormula> formula = SizeFormula::parse(name);
    if (formula && (formula->constant == 0 || !implied_.is_trial)) {
      if (const std::optional<Dim> value = value_of(*formula)) return *value;
    }
    if (implied_.is_trial) return implied_.stand_in(name);
    ask("--dim " + shell_word(name + "=N"));
    return 1;
  }

  /// Nothing unless it is a size, and made of those that inputs have.
  std::optional<Dim> value_of(const SizeFormula& formula) {
    const auto is_declared = [&](const auto& factor) { return names_.contains(factor.first); };
    if (!std::ranges::all_of(formula.factors, is_declared)) return std::nullopt;
    Dim sum = formula.constant;
    for (const auto& [name, factor] : formula.factors) sum = sum + named(name) * factor;
    return sum.lower() >= 0 || !missing_flags_.empty() ? std::optional(sum) : std::nullopt;
  }

  std::optional<Dim> from_graph(const std::string& name, const SizeFormula& formula) {
    std::optional<Dim> value = value_of(formula);
    if (value && noted_.insert(name).second)
      model_.notes.push_back(text("the graph implies that {} is {}", quoted_name(name), to_string(*value)));
    return value;
  }

  Dim size(const std::string& name, const SizeRange& range) {
    if (range.lower < 0 || range.lower > range.upper)
      fail("the range {}..{} of {} holds no size", range.lower, range.upper, quoted_name(name));
    if (options_.stream && name == options_.stream->dimension) return clip_length(range);
    if (range.lower == range.upper) return range.lower;
    const auto known = std::find_if(model_.sizes.begin(), model_.sizes.end(),
                                    [&](const SymbolPtr& each) { return each->name == name; });
    if (known != model_.sizes.end()) return Dim(*known);
    return Dim(model_.sizes.emplace_back(Dim::named(name, range.lower, range.upper).named_symbols()[0]));
  }

  /// As a multiple of the block, the length divides evenly by all strides that the block suits.
  Dim clip_length(const SizeRange& blocks) {
    if (!model_.clip) {
      constexpr int64_t fewest_blocks = 16;
      const int64_t block = std::gcd(blocks.lower, blocks.upper);
      const int64_t count = std::max(ceil_div(limits::clip_steps, block).value(), fewest_blocks);
      model_.clip = {Dim::named(model_.graph->fresh_size_name("blocks"), count, 2 * count).named_symbols()[0], block};
    }
    return Dim(model_.clip->blocks) * model_.clip->block;
  }

  void ask(const std::string& flag) {
    if (std::find(missing_flags_.begin(), missing_flags_.end(), flag) == missing_flags_.end())
      missing_flags_.push_back(flag);
  }

  const Options& options_;
  Model& model_;
  ImpliedSizes& implied_;
  std::map<std::string, SizeRange> ranges_;
  std::set<std::string> names_; ///< Of the inputs' dimensions.
  std::set<std::string> noted_;
  std::vector<std::string> missing_flags_;
};

} // namespace

std::vector<Shape> choose_input_shapes(const std::vector<Declaration>& inputs, Importer& importer) {
  Chooser chooser(importer);
  for (const Declaration& input : inputs) chooser.learn(input);
  for (const Declaration& input : inputs) chooser.assume_single_batch(input);
  std::vector<Shape> shapes;
  for (const Declaration& input : inputs) shapes.push_back(chooser.shape(input));
  chooser.refuse_what_is_open(inputs);
  return shapes;
}

} // namespace ingot::translator
