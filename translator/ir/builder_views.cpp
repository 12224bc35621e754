#include <algorithm>

#include "ir/builder.hpp"
#include "ir/limits.hpp"
#include "ir/size_folding.hpp"
#include "ops/indexing/concat.hpp"
#include "ops/indexing/gather.hpp"
#include "ops/indexing/strided_view.hpp"
#include "ops/indexing/view.hpp"

namespace ingot::translator {
namespace {

template <class P> Value add_view(P view, Value x) {
  return add_movement(std::make_shared<const P>(std::move(view)), {x}, 1);
}

bool may_be_one(const Dim& dim) { return dim.lower() <= 1 && dim.upper() >= 1; }

/// What extents broadcast to if any may be the one that is stretched: the largest, or 0 if one is 0.
Dim stretched(const Shape& extents) {
  Dim largest = extents[0];
  Dim least = extents[0];
  for (const Dim& extent : extents) {
    largest = max(largest, extent);
    least = min(least, extent);
  }
  return largest * min(least, 1);
}

/// A few extents that `extent` was stretched from, or else itself.
Shape sources_of(const Dim& extent) {
  constexpr size_t most = 8;
  for (const SymbolPtr& factor : extent.terms().size() == 1 ? extent.terms()[0].factors : std::vector<SymbolPtr>{}) {
    Shape sources{Dim(factor)};
    for (size_t i = 0; i < sources.size() && sources.size() <= most;) {
      const SymbolPtr symbol = sources[i].is_constant() ? nullptr : sources[i].terms()[0].factors[0];
      if (symbol == nullptr || symbol->kind != Symbol::Kind::max || sources[i] != Dim(symbol)) {
        ++i;
        continue;
      }
      sources[i] = symbol->left;
      sources.push_back(symbol->right);
    }
    std::ranges::sort(sources, {}, [](const Dim& source) { return to_string(source); });
    const bool are_extents = std::ranges::all_of(sources, [](const Dim& source) { return source.lower() >= 0; });
    if (sources.size() > 1 && sources.size() <= most && are_extents && stretched(sources) == extent) return sources;
  }
  return {extent};
}

/// The same extents give the same form, in whatever order and however often they meet.
Dim common_extent(const Dim& a, const Dim& b) {
  Shape sources = sources_of(a);
  for (const Dim& source : sources_of(b)) {
    if (std::ranges::count(sources, source) == 0) sources.push_back(source);
  }
  std::ranges::sort(sources, {}, [](const Dim& source) { return to_string(source); });
  return stretched(sources);
}

/// An index that counts from the end when negative.
Dim from_either_end(const Dim& index, const Dim& extent) {
  if (index.lower() >= 0) return index;
  // Sentinels such as INT64_MIN are cut short before they can overflow.
  if (index.upper() < 0) return max(index, -extent.upper() - 1) + extent;
  return index + extent * min(max(-index, 0), 1);
}

/// The distance between constant indices that form an arithmetic progression.
std::optional<int64_t> common_step(const Ints& indices) {
  const int64_t step = indices.size() > 1 ? indices[1] - indices[0] : 1;
  for (size_t i = 1; i < indices.size(); ++i) {
    if (indices[i] - indices[i - 1] != step) return std::nullopt;
  }
  return step;
}

/// Known, evenly spaced indices select a slice, which needs no copy.
Value gather_as_slice(Value x, Value indices, int64_t axis) {
  if (!is_integer(indices.dtype()) || element_count(indices.shape()) == 0) return {};
  const auto known = known_sizes(indices);
  if (!known || (known->size() > 1 && !is_fixed(*known))) return {};
  const Dim& extent = x.shape()[axis];
  int64_t step = 1;
  if (known->size() > 1) {
    const Ints numbers = fixed_sizes(*known);
    const auto [lowest, highest] = std::minmax_element(numbers.begin(), numbers.end());
    if (*lowest < 0 || *highest >= extent.lower() || common_step(numbers).value_or(0) == 0) return {};
    step = numbers[1] - numbers[0];
  }
  const Dim start = from_either_end(known->front(), extent);
  const std::string complaint =
      text("index {} lies outside axis {} of {}", to_string(known->front()), axis, to_string(x.shape()));
  require_at_least(x.graph(), start, 0, complaint, Status::index_out_of_range);
  require_at_least(x.graph(), extent - 1, start, complaint, Status::index_out_of_range);
  return reshape(slice(x, axis, start, std::ssize(*known), step),
                 Gather(axis).infer({x.type(), indices.type()})[0].shape);
}

} // namespace

Value reshape(Value x, const Shape& shape) {
  if (shape == x.shape()) return x;
  const Dim count = element_count(x.shape());
  if (count != element_count(shape)) {
    require_equal(x.graph(), count, element_count(shape),
                  text("cannot reshape {} to {}", to_string(x.shape()), to_string(shape)));
  }
  return x.from<Reshape>() != nullptr ? reshape(x.operand(0), shape) : add_view(Reshape(shape), x);
}

Value transpose(Value x, const Ints& order) {
  if (std::ssize(order) != x.rank()) {
    fail(Status::shape_mismatch, "the order {} does not fit the shape {}", to_string(order), to_string(x.shape()));
  }
  const Ints axes = normalize_axes(order, x.rank());
  if (is_identity(axes)) return x;
  if (const auto* earlier = x.from<Transpose>()) return transpose(x.operand(0), permute(earlier->order, axes));
  return add_view(Transpose(axes), x);
}

Value move_axis(Value x, int64_t from, int64_t to) {
  from = normalize_axis(from, x.rank());
  Ints order = axis_range(0, x.rank());
  order.erase(order.begin() + from);
  order.insert(order.begin() + normalize_axis(to, x.rank()), from);
  return transpose(x, order);
}

Value channels_last(Value x) { return move_axis(x, 1, -1); }
Value channels_first(Value x) { return move_axis(x, -1, 1); }

Value squeeze(Value x, const Ints& axes) {
  const Ints dropped = normalize_axes(axes, x.rank());
  Shape shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::find(dropped.begin(), dropped.end(), axis) == dropped.end()) {
      shape.push_back(x.dim(axis));
    } else if (x.dim(axis) != 1) {
      require_equal(x.graph(), x.dim(axis), 1,
                    text("axis {} of {} is not 1 and cannot be removed", axis, to_string(x.shape())));
    }
  }
  return reshape(x, shape);
}

Value unsqueeze(Value x, const Ints& axes) {
  Ints added = normalize_axes(axes, x.rank() + std::ssize(axes));
  std::sort(added.begin(), added.end());
  Shape shape = x.shape();
  for (const int64_t axis : added) shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Value with_rank(Value x, int64_t rank) { return unsqueeze(x, axis_range(0, rank - x.rank())); }

Value slice(Value x, int64_t axis, const Dim& start, const Dim& size, const Dim& step) {
  axis = normalize_axis(axis, x.rank());
  if (start == 0 && size == x.dim(axis) && (step == 1 || size == 1)) return x;
  Slice part(Shape(x.rank(), 0), x.shape(), Shape(x.rank(), 1));
  part.starts[axis] = start;
  part.sizes[axis] = size;
  part.steps[axis] = size.upper() > 1 ? step : 1;
  return add_view(std::move(part), x);
}

Value slice_range(Value x, int64_t axis, const Dim& start, const Dim& end, int64_t step) {
  if (step == 0) fail(Status::invalid_value, "a slice's step must not be zero");
  const Dim& extent = x.dim(axis);
  step = std::clamp(step, -extent.upper() - 1, extent.upper() + 1);
  const Dim last = step > 0 ? extent : extent - 1;
  const Dim from = min(max(from_either_end(start, extent), 0), last);
  const Dim to = min(max(from_either_end(end, extent), step > 0 ? 0 : -1), last);
  return slice(x, axis, max(from, 0), max(ceil_div(to - from, step), 0), step);
}

Values split(Value x, int64_t axis, const std::vector<Dim>& sizes) {
  Dim total;
  for (const Dim& size : sizes) {
    total = total + size;
    if (std::ssize(total.terms()) > limits::run_time_parts)
      fail("its parts have more different run-time sizes than the limit of {}", limits::run_time_parts);
  }
  require_equal(x.graph(), total, x.dim(axis),
                text("the parts add up to {}, not to axis {} of {}", to_string(total), axis, to_string(x.shape())));
  Values parts;
  Dim start;
  for (const Dim& size : sizes) {
    parts.push_back(slice(x, axis, start, size));
    start = start + size;
  }
  return parts;
}

Value expand(Value x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const std::string complaint = text("cannot broadcast {} to {}", to_string(x.shape()), to_string(shape));
  if (x.rank() > std::ssize(shape)) fail(Status::shape_mismatch, "{}", complaint);
  x = with_rank(x, std::ssize(shape));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim& dim = x.dim(axis);
    if (dim == 1 || always_equal(dim, shape[axis])) continue;
    // Zero when the extent is the new one, or 1.
    require_equal(x.graph(), (dim - shape[axis]) * (may_be_one(dim) ? dim - 1 : 1), 0, complaint);
  }
  return x.shape() == shape ? x : add_view(Expand(shape), x);
}

Value conform(Value x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const std::string complaint = text("the shape {} does not match {}", to_string(x.shape()), to_string(shape));
  if (x.rank() != std::ssize(shape)) fail(Status::shape_mismatch, "{}", complaint);
  for (int64_t axis = 0; axis < x.rank(); ++axis) require_equal(x.graph(), x.dim(axis), shape[axis], complaint);
  return add_view(Slice(Shape(x.rank(), 0), shape, Shape(x.rank(), 1)), x);
}

Shape broadcast_shapes(const std::vector<Shape>& shapes) {
  Shape result;
  for (const Shape& shape : shapes) {
    if (shape.size() > result.size()) result.insert(result.begin(), shape.size() - result.size(), 1);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Dim& known = result[result.size() - shape.size() + axis];
      const Dim& other = shape[axis];
      if (other == 1 || always_equal(known, other)) continue;
      if (known != 1 && known.is_constant() && other.is_constant()) {
        std::vector<std::string> all;
        for (const Shape& each : shapes) all.push_back(to_string(each));
        fail(Status::shape_mismatch, "the shapes {} do not broadcast", join(all, " and "));
      }
      if (known == 1 || other.is_constant() || (may_be_one(known) && !may_be_one(other))) {
        known = other;
      } else if (may_be_one(known)) {
        known = common_extent(known, other);
      }
    }
  }
  return result;
}

Value concat(const Values& parts, int64_t axis) {
  if (parts.empty()) fail("there is nothing to concatenate");
  // Exporters pass empty tensors of any shape as placeholders.
  Values kept;
  std::copy_if(parts.begin(), parts.end(), std::back_inserter(kept),
               [](Value part) { return element_count(part.shape()) != 0; });
  if (kept.empty()) kept = parts;
  axis = normalize_axis(axis, kept[0].rank());

  Shape shape = kept[0].shape();
  for (const Value part : kept) {
    if (part.dtype() != kept[0].dtype() || part.rank() != kept[0].rank()) {
      fail(Status::shape_mismatch, "cannot concatenate {} and {}", to_string(kept[0].type()), to_string(part.type()));
    }
    for (int64_t other = 0; other < part.rank(); ++other) {
      if (!shape[other].is_constant() && part.dim(other).is_constant()) shape[other] = part.dim(other);
    }
  }
  for (Value& part : kept) {
    shape[axis] = part.dim(axis);
    part = conform(part, shape);
  }
  return kept.size() == 1 ? kept[0] : add_movement(std::make_shared<const Concat>(axis), kept, kept.size());
}

Value stack(const Values& parts, int64_t axis) {
  Values layers;
  for (const Value part : parts) layers.push_back(unsqueeze(part, {axis}));
  return concat(layers, axis);
}

Value gather(Value x, Value indices, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  if (const Value sliced = gather_as_slice(x, indices, axis)) return sliced;
  if (const Value spread = gather_as_view(x, indices, axis)) return spread;
  return add_movement(std::make_shared<const Gather>(axis), {x, indices}, 1);
}

} // namespace ingot::translator
