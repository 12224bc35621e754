// A tensor in a graph, and the ways to index it.
#pragma once

#include <map>
#include <memory>
#include <variant>

#include "ingot/graph/array.hpp"

namespace ingot::graph {

namespace detail {
struct Node;
}
class Index;
class Operand;
class Selection;

/// One axis, a list of them, or by default all. A negative axis counts from the end.
struct Axes {
  std::vector<int64_t> list;

  Axes() = default;
  Axes(int64_t axis) : list{axis} {}
  Axes(std::initializer_list<int64_t> axes) : list(axes) {}
  Axes(std::vector<int64_t> axes) : list(std::move(axes)) {}
};

enum class KeepDims : bool {};
inline constexpr KeepDims keepdims{true};

/// Values for inputs, by their names.
using Feeds = std::map<std::string, Array>;

/// A cheap handle to an expression, which never changes. One that is default-constructed is an operand left out.
class Var {
public:
  Var() = default;
  Var(const Var&) = default;
  Var(Var&&) = default;
  Var& operator=(const Var&) & = default;
  Var& operator=(Var&&) & = default;
  ~Var() = default;

  ElementType dtype() const;
  const Shape& shape() const;
  Type type() const { return {dtype(), shape()}; }
  int64_t ndim() const { return static_cast<int64_t>(shape().size()); }

  Var astype(ElementType to) const;
  template <Element T> Var astype() const { return astype(element_type<T>); }
  /// One extent may be -1. A name is that of a dimension of this expression or of what it is made from.
  Var reshape(const Shape& to) const;
  Var reshape(std::initializer_list<Extent> to) const { return reshape(Shape(to)); }
  /// To a vector of int64, such as shape() gives.
  Var reshape(const Var& to) const;
  Var flatten() const;
  /// Without an order, reverses the axes.
  Var transpose(const Axes& order = {}) const;
  /// Without axes, drops all that are known to have one element.
  Var squeeze(const Axes& axes = {}) const;

  Var sum(const Axes& axes = {}, KeepDims keep = {}) const;
  Var mean(const Axes& axes = {}, KeepDims keep = {}) const;
  Var min(const Axes& axes = {}, KeepDims keep = {}) const;
  Var max(const Axes& axes = {}, KeepDims keep = {}) const;
  Var prod(const Axes& axes = {}, KeepDims keep = {}) const;
  Var any(const Axes& axes = {}, KeepDims keep = {}) const;
  Var all(const Axes& axes = {}, KeepDims keep = {}) const;
  /// Without an axis, positions in the flattened tensor.
  Var argmin(std::optional<int64_t> axis = {}, KeepDims keep = {}) const;
  Var argmax(std::optional<int64_t> axis = {}, KeepDims keep = {}) const;

  /// NumPy's x[indices], for a list that is put together at run time.
  Var get(const std::vector<Index>& indices) const;
  /// A copy with x[indices] = value.
  Var set(const std::vector<Index>& indices, const Operand& value) const;

  /// x(0, slice(1, -1)) is NumPy's x[0, 1:-1]. Assigning to it makes `x` a new expression.
  template <class... Indices> Selection operator()(const Indices&... indices) &;
  template <class... Indices> Var operator()(const Indices&... indices) const&;
  Selection operator[](const Index& index) &;
  Var operator[](const Index& index) const&;

  /// Computes the values now, without a compiler.
  Array evaluate(const Feeds& inputs = {}) const;
  template <ArrayLike A> A evaluate(const Feeds& inputs = {}) const { return evaluate(inputs).as<A>(); }

private:
  friend struct VarAccess;
  std::shared_ptr<const detail::Node> node_;
  size_t output_ = 0;
};

using Vars = std::vector<Var>;

Var input(const std::string& name, const Type& type);
template <Element T> Var input(const std::string& name, const Shape& shape) {
  return input(name, {element_type<T>, shape});
}
Var constant(Array values);

/// An expression, an array, or a number that takes the type of the tensor beside it.
class Operand {
public:
  Operand(Var tensor) : value_(std::move(tensor)) {}
  template <ArrayLike A> Operand(const A& array) : value_(constant(array)) {}
  template <Element T> Operand(const std::vector<T>& vector) : value_(constant(vector)) {}
  template <std::floating_point T> Operand(T number) : value_(static_cast<double>(number)) {}
  template <std::signed_integral T> Operand(T number) : value_(static_cast<int64_t>(number)) {}
  template <std::unsigned_integral T> Operand(T number) : value_(static_cast<uint64_t>(number)) {}

private:
  friend struct VarAccess;
  std::variant<Var, double, int64_t, uint64_t> value_;
};

/// Python's start:stop:step, with {} for an end that is left open.
struct Slice {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t step = 1;
};
inline Slice slice(std::optional<int64_t> start = {}, std::optional<int64_t> stop = {}, int64_t step = 1) {
  return {start, stop, step};
}

struct NewAxis {};
inline constexpr NewAxis newaxis;
struct Ellipsis {};
inline constexpr Ellipsis ellipsis;

/// An integer, a slice, newaxis, ellipsis, a tensor of integers or a mask.
class Index {
public:
  template <std::integral T>
  requires(!std::same_as<T, bool>) Index(T position) : value_(static_cast<int64_t>(position)) {}
  Index(const Slice& range) : value_(range) {}
  Index(NewAxis mark) : value_(mark) {}
  Index(Ellipsis mark) : value_(mark) {}
  Index(Var tensor) : value_(std::move(tensor)) {}
  template <ArrayLike A> Index(const A& array) : value_(constant(array)) {}
  template <Element T> Index(const std::vector<T>& vector) : value_(constant(vector)) {}

private:
  friend struct VarAccess;
  std::variant<int64_t, Slice, NewAxis, Ellipsis, Var> value_;
};

/// Part of a named Var. It reads as any expression; assignment reaches the whole only while this is a temporary.
class Selection : public Var {
public:
  Selection(Var& whole, std::vector<Index> indices)
      : Var(whole.get(indices)), whole_(&whole), indices_(std::move(indices)) {}
  Selection(const Selection&) = default;
  ~Selection() = default;

  // NOLINTBEGIN(bugprone-derived-method-shadowing-base-method, bugprone-unhandled-self-assignment)
  void operator=(const Operand& value) && { *whole_ = whole_->set(indices_, value); }
  void operator=(const Selection& value) && { *whole_ = whole_->set(indices_, value); }
  void operator=(const Var& value) && { *whole_ = whole_->set(indices_, value); }
  using Var::operator=;
  Selection& operator=(const Selection&) & = default;
  // NOLINTEND(bugprone-derived-method-shadowing-base-method, bugprone-unhandled-self-assignment)

private:
  Var* whole_;
  std::vector<Index> indices_;
};

template <class... Indices> Selection Var::operator()(const Indices&... indices) & {
  return {*this, std::vector<Index>{Index(indices)...}};
}
template <class... Indices> Var Var::operator()(const Indices&... indices) const& { return get({Index(indices)...}); }
inline Selection Var::operator[](const Index& index) & { return {*this, {index}}; }
inline Var Var::operator[](const Index& index) const& { return get({index}); }

} // namespace ingot::graph
