#include "frontend/onnx/implied_sizes.hpp"

#include <algorithm>
#include <regex>

#include "ops/indexing/view.hpp"
#include "ops/sizes.hpp"

namespace ingot::translator {

std::optional<SizeFormula> SizeFormula::of(const Dim& size) {
  SizeFormula formula{size.constant_part()};
  for (const auto& [coefficient, factors] : size.terms()) {
    if (factors.size() != 1 || factors[0]->kind != Symbol::Kind::named) return std::nullopt;
    formula.factors[factors[0]->name] = coefficient;
  }
  return formula;
}

std::optional<SizeFormula> SizeFormula::parse(const std::string& name) {
  constexpr size_t longest = 200;
  static const std::regex term(R"(([-+]) *(?:(\d{1,9}) *\* *)?(?:(\d{1,9})|([A-Za-z_]\w*))(?: *\* *(\d{1,9}))? *)");
  if (name.size() > longest || name.find_first_of("+-*") == std::string::npos) return std::nullopt;
  SizeFormula formula;
  std::smatch parts;
  for (std::string rest = "+" + name; !rest.empty(); rest = parts.suffix()) {
    if (!std::regex_search(rest, parts, term, std::regex_constants::match_continuous)) return std::nullopt;
    const auto number = [&](size_t part) { return parts[part].matched ? std::stod(parts[part]) : 1.0; };
    const double factor = (parts[1] == "-" ? -1 : 1) * number(2) * number(3) * number(5);
    if (std::abs(factor) > INT32_MAX) return std::nullopt;
    (parts[4].matched ? formula.factors[parts[4]] : formula.constant) += static_cast<int64_t>(factor);
  }
  return formula;
}

Dim ImpliedSizes::stand_in(const std::string& name) {
  constexpr int64_t generous_bound = 4096;
  open_.insert(name);
  return Dim::named(name, 2, generous_bound);
}

bool ImpliedSizes::solve(const Dim& unknown, const Dim& value) {
  const std::vector<SymbolPtr> symbols = unknown.named_symbols();
  if (symbols.size() != 1 || unknown != Dim(symbols[0]) || !open_.contains(symbols[0]->name)) return false;
  const std::string& name = symbols[0]->name;
  const std::optional<SizeFormula> formula = SizeFormula::of(value);
  const auto goes_in_circles = [&](const auto& factor) {
    return factor.first == name || formulas.contains(factor.first);
  };
  if (!formula || std::ranges::any_of(formula->factors, goes_in_circles)) return false;
  formulas[name] = *formula;
  open_.erase(name);
  return true;
}

void ImpliedSizes::equate(const Dim& a, const Dim& b) {
  if (!open_.empty() && (solve(a, b) || solve(b, a)) && open_.empty()) throw AllSizesImplied{};
}

void ImpliedSizes::learn_from(std::span<const std::unique_ptr<Node>> nodes) {
  if (open_.empty()) return;
  for (const std::unique_ptr<Node>& node : nodes) {
    if (const auto* check = node->as<Check>(); check != nullptr && check->relation == Check::Relation::equal)
      equate(check->left, check->right);
    const auto* broadcast = node->as<Expand>();
    for (int64_t axis = 0; broadcast != nullptr && axis < node->types[0].rank(); ++axis) {
      if (node->inputs[0].dim(axis) != 1) equate(broadcast->shape[axis], node->inputs[0].dim(axis));
    }
  }
}

} // namespace ingot::translator
