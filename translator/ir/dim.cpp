// Sums and products of sizes, their bounds and their text. Division, min and max are in dim_operations.cpp.
#include "ir/dim.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <unordered_set>

#include "ingot/core/extent.hpp"
#include "ir/dim_operation.hpp"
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

int64_t apply(Symbol::Kind kind, int64_t left, int64_t right) {
  if (kind == Symbol::Kind::floor_div) return ingot::floor_div(left, std::max<int64_t>(right, 1));
  return kind == Symbol::Kind::min ? std::min(left, right) : std::max(left, right);
}

/// The values of sizes at several points at once. Each symbol is computed once, however many paths lead to it.
class Table {
public:
  using Column = std::vector<int64_t>;

  Table(size_t points, std::function<std::optional<Column>(const Symbol&)> given)
      : points_(points), given_(std::move(given)) {}

  Column of(const Dim& dim) {
    Column sum(points_, dim.constant_part());
    for (const Term& term : dim.terms()) {
      Column product(points_, term.coefficient);
      for (const SymbolPtr& factor : term.factors)
        std::ranges::transform(product, of(*factor), product.begin(), checked_multiply);
      std::ranges::transform(sum, product, sum.begin(), checked_add);
    }
    return sum;
  }

private:
  const Column& of(const Symbol& symbol) {
    if (const auto known = columns_.find(symbol.name); known != columns_.end()) return known->second;
    std::optional<Column> column = given_(symbol);
    if (!column) {
      column = of(symbol.left);
      std::ranges::transform(*column, of(symbol.right), column->begin(),
                             [&](int64_t left, int64_t right) { return apply(symbol.kind, left, right); });
    }
    return columns_[symbol.name] = std::move(*column);
  }

  size_t points_;
  std::function<std::optional<Column>(const Symbol&)> given_;
  std::unordered_map<std::string_view, Column> columns_;
};

bool is_named(const Symbol& symbol) { return symbol.kind == Symbol::Kind::named; }
bool is_variable(const Symbol& symbol) { return is_named(symbol) || as_operation(symbol)->is_opaque; }

/// The outermost symbols of `dim` that are wanted, each once.
std::vector<SymbolPtr> find_symbols(const Dim& dim, bool (*is_wanted)(const Symbol&)) {
  std::vector<SymbolPtr> found;
  std::unordered_set<std::string_view> seen;
  const auto visit = [&](const auto& self, const Dim& part) -> void {
    for (const Term& term : part.terms()) {
      for (const SymbolPtr& factor : term.factors) {
        if (!seen.insert(factor->name).second) continue;
        if (is_wanted(*factor)) {
          found.push_back(factor);
        } else {
          self(self, factor->left);
          self(self, factor->right);
        }
      }
    }
  };
  visit(visit, dim);
  return found;
}

/// Offers each value of `dim` to `accept`. False if one is refused, or if there are too many to try.
template <class Accept> bool all_values(const Dim& dim, int64_t most, Accept accept) {
  // The points are counted through like the digits of a number.
  std::map<std::string_view, int64_t> periods;
  int64_t points = 1;
  for (const SymbolPtr& symbol : find_symbols(dim, is_variable)) {
    periods[symbol->name] = points;
    points = saturating_multiply(points, saturating_add(saturating_add(symbol->upper, -symbol->lower), 1));
    if (points > most) return false;
  }
  // Most refusals come early, so the batches start small.
  for (int64_t first = 0, count = 0; first < points; first += count) {
    count = std::min(points - first, std::clamp<int64_t>(first * 8, 16, 1024));
    const auto values_of = [&](const Symbol& symbol) -> std::optional<Table::Column> {
      if (!is_variable(symbol)) return std::nullopt;
      const int64_t period = periods.at(symbol.name);
      int64_t value = symbol.lower + first / period % (symbol.upper - symbol.lower + 1);
      int64_t phase = first % period;
      Table::Column column(count);
      for (int64_t& element : column) {
        element = value;
        if (++phase < period) continue;
        phase = 0;
        value = value == symbol.upper ? symbol.lower : value + 1;
      }
      return column;
    };
    if (!std::ranges::all_of(Table(count, values_of).of(dim), accept)) return false;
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
  const auto has_sign = [&](int sign) {
    return std::any_of(dim.terms().begin(), dim.terms().end(),
                       [&](const Term& term) { return (term.coefficient < 0) == (sign < 0); });
  };
  // Intervals forget that the two sides of a difference move together, as in n - n/2.
  if (has_sign(-1) && has_sign(1)) {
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
  if (is_constant()) return constant_;
  const auto value_of = [&](const Symbol& symbol) -> std::optional<Table::Column> {
    if (!is_named(symbol)) return std::nullopt;
    const auto found = bindings.find(symbol.name);
    if (found == bindings.end()) fail("the size {} has no value", quoted_name(symbol.name));
    return Table::Column{found->second};
  };
  return Table(1, value_of).of(*this)[0];
}

std::vector<SymbolPtr> Dim::named_symbols() const { return find_symbols(*this, is_named); }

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
