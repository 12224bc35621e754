// The algebra of sizes: a constant, or a normalised sum of products over symbols that have bounds.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace ingot::translator {

struct Symbol;
using SymbolPtr = std::shared_ptr<const Symbol>;

/// Values for named symbols.
using Bindings = std::map<std::string, int64_t>;

class Dim {
public:
  struct Term {
    int64_t coefficient;
    std::vector<SymbolPtr> factors; ///< Sorted by name.
  };

  Dim(int64_t value = 0) : constant_(value) {} // NOLINT(google-explicit-constructor): sizes mix with numbers
  explicit Dim(SymbolPtr symbol);

  /// A size that is chosen at run time. Symbols of the same name are the same size.
  static Dim named(std::string name, int64_t lower, int64_t upper);

  bool is_constant() const { return terms_.empty(); }
  /// The value of a constant. Anything else is an Error that asks for the size to be fixed.
  int64_t value() const;

  /// Bounds that always hold; they need not be reached.
  int64_t lower() const;
  int64_t upper() const;

  int64_t evaluate(const Bindings& bindings) const;
  /// The named symbols that this depends on, each once.
  std::vector<SymbolPtr> named_symbols() const;

  int64_t constant_part() const { return constant_; }
  const std::vector<Term>& terms() const { return terms_; }
  static Dim sum_of(std::vector<Term> terms, int64_t constant);

private:
  int64_t constant_ = 0;
  std::vector<Term> terms_;
};

/// A named size, or an operation that the sum of products cannot express.
struct Symbol {
  enum class Kind { named, floor_div, min, max };
  Kind kind;
  std::string name; ///< For an operation, its printed form.
  int64_t lower;
  int64_t upper;
  Dim left;
  Dim right;
};

/// Equal in form, and so for all sizes. `!=` does not mean that they always differ.
bool operator==(const Dim& a, const Dim& b);
/// Equal for all sizes in range, even if written differently.
bool always_equal(const Dim& a, const Dim& b);

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
/// A divisor that is not constant must not be negative; where it is zero, it counts as one.
Dim floor_div(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);

/// "(frames+1)/2"
std::string to_string(const Dim& dim);
/// The same with each symbol spelled by the caller.
std::string to_string(const Dim& dim, const std::function<std::string(const Symbol&)>& spell);

} // namespace ingot::translator
