// A graph as it was imported for --stream: over a whole clip, whose length is a symbol.
#pragma once

#include <unordered_map>

#include "ir/model.hpp"

namespace ingot::translator {

class Clip {
public:
  explicit Clip(ClipLength length) : length_(std::move(length)) {}

  bool grows(const Dim& extent) const { return length_.stretches(extent); }
  Ints time_axes(const Shape& shape) const;
  /// Refuses a shape that has none, or several.
  int64_t time_axis(const Shape& shape) const;

  /// The fewest steps of the input for which an extent grows by whole steps.
  int64_t period(const Dim& extent) const;
  /// How much an extent grows with `steps` of the input, which are a multiple of its period.
  int64_t growth(const Dim& extent, int64_t steps) const;
  /// By how much an extent is less than in proportion to the input's.
  int64_t shortfall(const Dim& extent) const;

  /// A clip that is just long enough for `extent` to be at least `least`.
  Bindings short_clip(const Dim& extent, int64_t least) const;
  /// The elements of a table that follows from the clip's length alone, such as a mask. Refuses any other value.
  const Tensor& table(Value x, const Bindings& clip);

private:
  struct Rate;
  std::optional<Rate> rate(const Dim& extent) const;
  std::optional<Rate> rate(const Symbol& symbol) const;

  ClipLength length_;
  std::map<Bindings, std::unordered_map<Value, Tensor, ValueHash>> tables_;
};

} // namespace ingot::translator
