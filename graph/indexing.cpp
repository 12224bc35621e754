// NumPy's indexing: slices and new axes first, and then all index arrays together.
#include <algorithm>
#include <limits>

#include "node.hpp"

namespace ingot::graph {
namespace {

template <class Kind> const Kind* as(const Index& index) { return std::get_if<Kind>(&VarAccess::value(index)); }

bool is_mask(const Index& index) {
  return as<Var>(index) != nullptr && as<Var>(index)->dtype() == ElementType::boolean;
}

bool differ(const Extent& a, const Extent& b) { return a.size && b.size && *a.size != *b.size; }

int64_t axes_taken(const Index& index) {
  if (is_mask(index)) return as<Var>(index)->ndim();
  return as<NewAxis>(index) != nullptr || as<Ellipsis>(index) != nullptr ? 0 : 1;
}

/// An integer, an index array or a mask, and its first axis once the new axes are there.
struct Pick {
  Var by;
  int64_t axis;

  bool is_mask() const { return by.dtype() == ElementType::boolean; }
};

/// A list of indices, sorted by what each does.
class Indexing {
public:
  Indexing(const Var& x, const std::vector<Index>& indices) : x_(x) {
    int64_t left_out = x.ndim();
    for (const Index& index : indices) left_out -= axes_taken(index);
    if (left_out < 0) fail("there are too many indices for {}", describe(x));
    if (std::ranges::count_if(indices, [](const Index& index) { return as<Ellipsis>(index) != nullptr; }) > 1)
      fail("there is more than one ellipsis among the indices");

    int64_t axis = 0;
    bool follows_pick = false;
    for (const Index& index : indices) {
      const bool is_pick = as<int64_t>(index) != nullptr || as<Var>(index) != nullptr;
      are_apart_ = are_apart_ || (is_pick && !follows_pick && !picks_.empty());
      follows_pick = is_pick;
      if (is_pick) add_pick(index, axis);
      if (const Slice* range = as<Slice>(index)) add_slice(*range, axis);
      if (as<NewAxis>(index) != nullptr) new_axes_.push_back(axis + std::ssize(new_axes_));
      axis += as<Ellipsis>(index) != nullptr ? left_out : axes_taken(index);
    }
  }

  /// For `x`, or another tensor of its shape.
  Var read(Var from) const {
    if (!sliced_.empty())
      from = apply("Slice", {from, integers(starts_), integers(stops_), integers(sliced_), integers(steps_)});
    from = expand_dims(from, new_axes_);
    if (picks_.size() == 1 && picks_[0].is_mask() && picks_[0].by.ndim() == 1)
      return apply("Compress", {from, picks_[0].by}, {{"axis", picks_[0].axis}});

    const std::vector<Pick> arrays = index_arrays();
    if (arrays.size() > 1 && std::ranges::any_of(arrays, [](const Pick& pick) { return pick.by.ndim() > 0; }))
      return gather_together(from, arrays);
    for (auto pick = arrays.rbegin(); pick != arrays.rend(); ++pick)
      from = apply("Gather", {from, pick->by}, {{"axis", pick->axis}});
    return from;
  }

  /// The mask, broadcastable to `x`, if that is all there is.
  std::optional<Var> lone_mask() const {
    if (picks_.size() != 1 || !picks_[0].is_mask() || !sliced_.empty() || !new_axes_.empty()) return std::nullopt;
    return expand_dims(picks_[0].by, translator::axis_range(picks_[0].by.ndim(), x_.ndim() - picks_[0].axis));
  }

private:
  void add_slice(const Slice& range, int64_t axis) {
    constexpr int64_t beyond = std::numeric_limits<int64_t>::max();
    if (range.step == 0) fail("a slice's step must not be zero");
    if (!range.start && !range.stop && range.step == 1) return;
    // Going backwards from before the first element, Python takes nothing, and ONNX that element.
    const bool is_empty = range.step < 0 && range.start.value_or(0) < -x_.shape()[axis].size.value_or(beyond);
    sliced_.push_back(axis);
    starts_.push_back(is_empty ? 0 : range.start.value_or(range.step > 0 ? 0 : -1));
    stops_.push_back(is_empty ? 0 : range.stop.value_or(range.step > 0 ? beyond : -beyond));
    steps_.push_back(range.step);
  }

  void add_pick(const Index& index, int64_t axis) {
    const Var by = as<Var>(index) != nullptr ? *as<Var>(index) : constant(*as<int64_t>(index));
    if (is_mask(index)) {
      if (by.ndim() == 0 ||
          !std::equal(by.shape().begin(), by.shape().end(), x_.shape().begin() + axis, std::not_fn(differ)))
        fail("the mask {} does not fit {} at axis {}", describe(by), describe(x_), axis);
    } else {
      require_positions(by, axis);
    }
    picks_.push_back({is_mask(index) ? by : by.astype<int64_t>(), axis + std::ssize(new_axes_)});
  }

  void require_positions(const Var& by, int64_t axis) const {
    if (!is_integer(static_cast<translator::DType>(by.dtype()))) fail("cannot index with {}", describe(by));
    const Array* known = VarAccess::node(by)->as<Array>();
    const std::optional<int64_t> extent = x_.shape()[axis].size;
    if (known == nullptr || !extent) return;
    for (const int64_t position : ArrayAccess::to_tensor(*known).integers()) {
      if (position < -*extent || position >= *extent)
        fail("the index {} is outside axis {} of {}", position, axis, describe(x_));
    }
  }

  /// A mask gives one for each of its axes.
  std::vector<Pick> index_arrays() const {
    std::vector<Pick> arrays;
    for (const Pick& pick : picks_) {
      if (!pick.is_mask()) {
        arrays.push_back(pick);
        continue;
      }
      const Var coordinates = apply("NonZero", {pick.by});
      for (int64_t axis = 0; axis < pick.by.ndim(); ++axis) arrays.push_back({coordinates[axis], pick.axis + axis});
    }
    return arrays;
  }

  /// The arrays broadcast. Their axes take the place of those that they index, or come first if those lie apart.
  Var gather_together(const Var& from, const std::vector<Pick>& arrays) const {
    Var zeros = arrays[0].by * 0;
    for (size_t i = 1; i < arrays.size(); ++i) zeros *= arrays[i].by;
    Vars coordinates;
    Ints order;
    for (const Pick& pick : arrays) {
      coordinates.push_back(pick.by + zeros);
      order.push_back(pick.axis);
    }
    for (int64_t axis = 0; axis < from.ndim(); ++axis) {
      if (std::ranges::count(order, axis) == 0) order.push_back(axis);
    }
    const Var picked = apply("GatherND", {permuted(from, order), stack(coordinates, -1)});

    order = translator::axis_range(0, picked.ndim());
    const auto after_picked = order.begin() + zeros.ndim();
    if (!are_apart_) std::rotate(order.begin(), after_picked, after_picked + arrays[0].axis);
    return permuted(picked, order);
  }

  static Var permuted(const Var& x, const Ints& order) {
    return translator::is_identity(order) ? x : x.transpose(order);
  }

  Var x_;
  Ints sliced_, starts_, stops_, steps_;
  Ints new_axes_;
  std::vector<Pick> picks_;
  bool are_apart_ = false;
};

bool broadcasts_to(const Shape& from, const Shape& to) {
  const auto fits = [](const Extent& a, const Extent& b) { return a.size == 1 || !differ(a, b); };
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), fits);
}

} // namespace

Var Var::get(const std::vector<Index>& indices) const { return Indexing(*this, indices).read(*this); }

Var Var::set(const std::vector<Index>& indices, const Operand& value) const {
  const Var values = to_var(value, dtype());
  if (values.dtype() != dtype())
    fail("cannot assign {} to a part of {}; convert it with astype", describe(values), describe(*this));
  const Indexing indexing(*this, indices);
  if (const std::optional<Var> mask = indexing.lone_mask(); mask && values.ndim() == 0)
    return where(*mask, values, *this);

  // Indexing the positions of the elements tells where the values go.
  const Var extents = graph::shape(*this);
  const Var count = apply("Size", {*this});
  const Var places =
      indexing.read(apply("Range", {constant(int64_t{0}), count, constant(int64_t{1})}).reshape(extents));
  const Shape part = get(indices).shape();
  if (!broadcasts_to(values.shape(), part))
    fail("cannot assign {} to a part of the shape {}", describe(values), to_string(part));
  const Var updates = broadcast_to(values, graph::shape(places));
  return apply("ScatterElements", {flatten(), places.flatten(), updates.flatten()}).reshape(extents);
}

} // namespace ingot::graph
