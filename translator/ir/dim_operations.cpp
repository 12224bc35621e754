// Division, min and max of sizes: simplified where the bounds allow, and new symbols otherwise.
#include <algorithm>
#include <numeric>

#include "ingot/api/xxh64.hpp"
#include "ingot/core/extent.hpp"
#include "ir/dim_operation.hpp"
#include "ir/limits.hpp"
#include "support/error.hpp"

namespace ingot::translator {
namespace {

using Term = Dim::Term;
using Kind = Symbol::Kind;

const Symbol* lone_symbol(const Dim& dim) {
  const std::vector<Term>& terms = dim.terms();
  const bool lone = terms.size() == 1 && terms[0].coefficient == 1 && terms[0].factors.size() == 1;
  return lone ? terms[0].factors[0].get() : nullptr;
}

std::string operand_text(const Dim& dim) {
  const Symbol* symbol = lone_symbol(dim);
  const bool bare =
      dim.is_constant() || (symbol != nullptr && symbol->kind != Kind::floor_div && dim.constant_part() == 0);
  return bare ? to_string(dim) : "(" + to_string(dim) + ")";
}

void nest_in(DimOperation& outer, const Dim& operand) {
  for (const Term& term : operand.terms()) {
    for (const SymbolPtr& factor : term.factors) {
      const DimOperation* inner = as_operation(*factor);
      if (inner == nullptr) continue;
      outer.depth = std::max(outer.depth, inner->depth + 1);
      outer.spelled_out = std::min<int64_t>(outer.spelled_out + inner->spelled_out, INT32_MAX);
    }
  }
}

Dim operation(Kind kind, std::string name, int64_t lower, int64_t upper, const Dim& left, const Dim& right) {
  constexpr size_t longest_name = 2000;
  const bool is_opaque = name.size() > longest_name;
  if (is_opaque) name = text("derived#{:016x}", ingot::detail::Xxh64::of(name.data(), name.size()));
  DimOperation result{{kind, std::move(name), lower, upper, left, right}, is_opaque};
  nest_in(result, left);
  nest_in(result, right);
  if (result.depth > limits::size_depth) {
    fail("a size takes more than {} divisions, minima and maxima in a row; fix more dimensions with --dim or --shape",
         limits::size_depth);
  }
  return Dim(std::make_shared<const DimOperation>(std::move(result)));
}

Dim quotient_symbol(const Dim& a, const Dim& b) {
  const int64_t low = a.lower();
  const int64_t high = a.upper();
  const auto [lower, upper] = std::minmax({ingot::floor_div(low, b.lower()), ingot::floor_div(low, b.upper()),
                                           ingot::floor_div(high, b.lower()), ingot::floor_div(high, b.upper())});
  return operation(Kind::floor_div, operand_text(a) + "/" + operand_text(b), lower, upper, a, b);
}

Dim divide_by_constant(const Dim& a, int64_t divisor) {
  std::vector<Term> whole;
  std::vector<Term> rest;
  int64_t common = divisor;
  for (const Term& term : a.terms()) {
    if (term.coefficient % divisor == 0) {
      whole.push_back({term.coefficient / divisor, term.factors});
    } else {
      rest.push_back(term);
      common = std::gcd(common, term.coefficient);
    }
  }
  const int64_t whole_constant = ingot::floor_div(a.constant_part(), divisor);
  Dim exact = Dim::sum_of(std::move(whole), whole_constant);
  if (rest.empty()) return exact;

  for (Term& term : rest) term.coefficient /= common;
  const Dim remainder = Dim::sum_of(std::move(rest), (a.constant_part() - whole_constant * divisor) / common);
  // (x/m + k)/n is (x + k*m)/(m*n), which keeps a chain of strided layers at one division.
  if (const Symbol* inner = lone_symbol(remainder); inner != nullptr && inner->kind == Kind::floor_div) {
    return exact + floor_div(inner->left + inner->right * remainder.constant_part(), inner->right * (divisor / common));
  }
  return exact + quotient_symbol(remainder, divisor / common);
}

std::optional<Dim> divide_exactly(Dim dividend, const Dim& divisor) {
  const Term& leading = divisor.terms().front();
  const auto by_name = [](const SymbolPtr& a, const SymbolPtr& b) { return a->name < b->name; };
  Dim quotient;
  while (!dividend.is_constant()) {
    const Term& term = dividend.terms().front();
    Term part{term.coefficient / leading.coefficient, {}};
    std::set_difference(term.factors.begin(), term.factors.end(), leading.factors.begin(), leading.factors.end(),
                        std::back_inserter(part.factors), by_name);
    const bool divides = term.coefficient % leading.coefficient == 0 &&
                         part.factors.size() + leading.factors.size() == term.factors.size();
    if (!divides) return std::nullopt;
    const Dim step = Dim::sum_of({part}, 0);
    quotient = quotient + step;
    dividend = dividend - step * divisor;
  }
  if (dividend != 0) return std::nullopt;
  return quotient;
}

/// Whether `extreme` is a minimum or a maximum with `part` as one side.
bool is_side_of(const Dim& part, const Dim& extreme, Kind kind) {
  const Symbol* symbol = extreme.constant_part() == 0 ? lone_symbol(extreme) : nullptr;
  return symbol != nullptr && symbol->kind == kind && (symbol->left == part || symbol->right == part);
}

bool never_above(const Dim& a, const Dim& b) {
  if (is_side_of(a, b, Kind::max) || is_side_of(b, a, Kind::min) || a.upper() <= b.lower()) return true;
  return !a.is_constant() && !b.is_constant() && (b - a).lower() >= 0;
}

Dim extreme_symbol(Kind kind, const Dim& a, const Dim& b) {
  if (to_string(b) > to_string(a)) return extreme_symbol(kind, b, a);
  const auto pick = [&](int64_t x, int64_t y) { return kind == Kind::min ? std::min(x, y) : std::max(x, y); };
  return operation(kind, text("{}({},{})", kind == Kind::min ? "min" : "max", to_string(a), to_string(b)),
                   pick(a.lower(), b.lower()), pick(a.upper(), b.upper()), a, b);
}

} // namespace

Dim floor_div(const Dim& a, const Dim& b) {
  if (b == 0) fail(Status::division_by_zero, "a size is divided by zero");
  if (b.is_constant()) return b.value() < 0 ? divide_by_constant(-a, (-b).value()) : divide_by_constant(a, b.value());
  if (std::optional<Dim> quotient = divide_exactly(a, b)) return *quotient;
  return quotient_symbol(a, max(b, 1));
}

Dim ceil_div(const Dim& a, const Dim& b) {
  if (b.is_constant() && b.value() < 0) return ceil_div(-a, -b);
  if (a.is_constant() && b.is_constant()) return -floor_div(-a, b);
  return floor_div(a + b - 1, b);
}

Dim min(const Dim& a, const Dim& b) {
  if (never_above(a, b)) return a;
  return never_above(b, a) ? b : extreme_symbol(Kind::min, a, b);
}

Dim max(const Dim& a, const Dim& b) {
  if (never_above(b, a)) return a;
  return never_above(a, b) ? b : extreme_symbol(Kind::max, a, b);
}

} // namespace ingot::translator
