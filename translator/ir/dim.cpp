// Sums and products of sizes, their bounds and their text. Division, min and max are in dim_operations.cpp.
#include "ir/dim.hpp"

#include <algorithm>
#include <limits>

#include "ingot/core/extent.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace {

using Term = Dim::Term;
constexpr int64_t largest = std::numeric_limits<int64_t>::max();

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("a size overflows 64 bits");
  return sum;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("a size overflows 64 bits");
  return product;
}

int64_t saturating_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return a < 0 ? -largest : largest;
  return sum;
}

int64_t saturating_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return (a < 0) != (b < 0) ? -largest : largest;
  return product;
}

bool by_name(const SymbolPtr& a, const SymbolPtr& b) { return a->name < b->name; }

/// Higher degree first, then by name: an order that multiplication keeps, as long division needs.
bool precedes(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size();
  return std::lexicographical_compare(a.factors.begin(), a.factors.end(), b.factors.begin(), b.factors.end(), by_name);
}

bool same_factors(const Term& a, const Term& b) { return !precedes(a, b) && !precedes(b, a); }

int64_t evaluate_symbol(const Symbol& symbol, const Bindings& bindings) {
  if (symbol.kind == Symbol::Kind::named) {
    const auto found = bindings.find(symbol.name);
    if (found == bindings.end()) fail("the size {} has no value", quoted_name(symbol.name));
    return found->second;
  }
  const int64_t left = symbol.left.evaluate(bindings);
  const int64_t right = symbol.right.evaluate(bindings);
  if (symbol.kind == Symbol::Kind::floor_div) return ingot::floor_div(left, right);
  return symbol.kind == Symbol::Kind::min ? std::min(left, right) : std::max(left, right);
}

/// Offers each value of `dim` to `accept`. False if one is refused, or if there are too many to try.
bool all_values(const Dim& dim, int64_t most, const std::function<bool(int64_t)>& accept) {
  const std::vector<SymbolPtr> symbols = dim.named_symbols();
  int64_t combinations = 1;
  Bindings bindings;
  for (const SymbolPtr& symbol : symbols) {
    combinations = saturating_multiply(combinations, saturating_add(saturating_add(symbol->upper, -symbol->lower), 1));
    bindings[symbol->name] = symbol->lower;
  }
  if (combinations > most) return false;
  for (int64_t i = 0; i < combinations; ++i) {
    if (!accept(dim.evaluate(bindings))) return false;
    for (const SymbolPtr& symbol : symbols) {
      int64_t& value = bindings[symbol->name];
      value = value == symbol->upper ? symbol->lower : value + 1;
      if (value != symbol->lower) break;
    }
  }
  return true;
}

struct Interval {
  int64_t lower;
  int64_t upper;
};

Interval term_bounds(const Term& term) {
  Interval result{term.coefficient, term.coefficient};
  for (const SymbolPtr& factor : term.factors) {
    const auto [lower, upper] = std::minmax(
        {saturating_multiply(result.lower, factor->lower), saturating_multiply(result.lower, factor->upper),
         saturating_multiply(result.upper, factor->lower), saturating_multiply(result.upper, factor->upper)});
    result = {lower, upper};
  }
  return result;
}

Interval bounds(const Dim& dim) {
  const auto has_sign = [&](bool negative) {
    return std::any_of(dim.terms().begin(), dim.terms().end(),
                       [&](const Term& term) { return (term.coefficient < 0) == negative; });
  };
  // Intervals forget that the two sides of a difference move together, as in n - n/2.
  if (has_sign(true) && has_sign(false)) {
    Interval seen{largest, -largest};
    const auto widen = [&](int64_t value) {
      seen = {std::min(seen.lower, value), std::max(seen.upper, value)};
      return true;
    };
    if (all_values(dim, 4096, widen)) return seen;
  }
  Interval total{dim.constant_part(), dim.constant_part()};
  for (const Term& term : dim.terms()) {
    const Interval part = term_bounds(term);
    total = {saturating_add(total.lower, part.lower), saturating_add(total.upper, part.upper)};
  }
  return total;
}

void collect_named(const Dim& dim, std::vector<SymbolPtr>& found) {
  for (const Term& term : dim.terms()) {
    for (const SymbolPtr& factor : term.factors) {
      collect_named(factor->left, found);
      collect_named(factor->right, found);
      const auto is_same = [&](const SymbolPtr& other) { return other->name == factor->name; };
      if (factor->kind == Symbol::Kind::named && std::none_of(found.begin(), found.end(), is_same)) {
        found.push_back(factor);
      }
    }
  }
}

} // namespace

Dim::Dim(SymbolPtr symbol) {
  if (symbol->lower == symbol->upper) {
    constant_ = symbol->lower;
  } else {
    terms_.push_back({1, {std::move(symbol)}});
  }
}

Dim Dim::named(std::string name, int64_t lower, int64_t upper) {
  return Dim(std::make_shared<const Symbol>(Symbol{Symbol::Kind::named, std::move(name), lower, upper, 0, 0}));
}

Dim Dim::sum_of(std::vector<Term> terms, int64_t constant) {
  std::sort(terms.begin(), terms.end(), precedes);
  Dim result(constant);
  for (Term& term : terms) {
    if (term.factors.empty()) {
      result.constant_ = checked_add(result.constant_, term.coefficient);
    } else if (!result.terms_.empty() && same_factors(result.terms_.back(), term)) {
      result.terms_.back().coefficient = checked_add(result.terms_.back().coefficient, term.coefficient);
    } else {
      result.terms_.push_back(std::move(term));
    }
  }
  std::erase_if(result.terms_, [](const Term& term) { return term.coefficient == 0; });
  return result;
}

int64_t Dim::value() const {
  if (!is_constant()) {
    fail("the size {} must be known when translating; give it one value with --dim or --shape", to_string(*this));
  }
  return constant_;
}

int64_t Dim::lower() const { return is_constant() ? constant_ : bounds(*this).lower; }
int64_t Dim::upper() const { return is_constant() ? constant_ : bounds(*this).upper; }

int64_t Dim::evaluate(const Bindings& bindings) const {
  int64_t sum = constant_;
  for (const Term& term : terms_) {
    int64_t product = term.coefficient;
    for (const SymbolPtr& factor : term.factors)
      product = checked_multiply(product, evaluate_symbol(*factor, bindings));
    sum = checked_add(sum, product);
  }
  return sum;
}

std::vector<SymbolPtr> Dim::named_symbols() const {
  std::vector<SymbolPtr> found;
  collect_named(*this, found);
  return found;
}

bool operator==(const Dim& a, const Dim& b) {
  const auto same_term = [](const Term& x, const Term& y) {
    return x.coefficient == y.coefficient && same_factors(x, y);
  };
  return a.constant_part() == b.constant_part() &&
         std::equal(a.terms().begin(), a.terms().end(), b.terms().begin(), b.terms().end(), same_term);
}

bool always_equal(const Dim& a, const Dim& b) {
  if (a == b) return true;
  if (a.is_constant() && b.is_constant()) return false;
  return all_values(a - b, 1 << 16, [](int64_t difference) { return difference == 0; });
}

Dim operator+(const Dim& a, const Dim& b) {
  std::vector<Term> terms = a.terms();
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return Dim::sum_of(std::move(terms), checked_add(a.constant_part(), b.constant_part()));
}

Dim operator-(const Dim& a) { return a * -1; }
Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

Dim operator*(const Dim& a, const Dim& b) {
  std::vector<Term> terms;
  for (const Term& x : a.terms()) {
    terms.push_back({checked_multiply(x.coefficient, b.constant_part()), x.factors});
    for (const Term& y : b.terms()) {
      Term& product = terms.emplace_back(Term{checked_multiply(x.coefficient, y.coefficient), {}});
      std::merge(x.factors.begin(), x.factors.end(), y.factors.begin(), y.factors.end(),
                 std::back_inserter(product.factors), by_name);
    }
  }
  for (const Term& y : b.terms()) terms.push_back({checked_multiply(y.coefficient, a.constant_part()), y.factors});
  return Dim::sum_of(std::move(terms), checked_multiply(a.constant_part(), b.constant_part()));
}

std::string to_string(const Dim& dim, const std::function<std::string(const Symbol&)>& spell) {
  std::string result;
  for (const Term& term : dim.terms()) {
    std::vector<std::string> parts;
    if (std::abs(term.coefficient) != 1) parts.push_back(std::to_string(std::abs(term.coefficient)));
    for (const SymbolPtr& factor : term.factors) {
      const std::string spelled = spell(*factor);
      const bool alone = term.coefficient == 1 && term.factors.size() == 1;
      const bool is_infix = factor->kind == Symbol::Kind::floor_div && spelled == factor->name;
      parts.push_back(is_infix && !alone ? "(" + spelled + ")" : spelled);
    }
    if (term.coefficient < 0 || !result.empty()) result += term.coefficient < 0 ? '-' : '+';
    result += join(parts, "*");
  }
  if (result.empty()) return std::to_string(dim.constant_part());
  return dim.constant_part() == 0 ? result : text("{}{:+}", result, dim.constant_part());
}

std::string to_string(const Dim& dim) {
  return to_string(dim, [](const Symbol& symbol) { return symbol.name; });
}

} // namespace ingot::translator
