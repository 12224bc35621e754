// What a generated header says about its model. The same for every instruction set.
#pragma once

#include "ingot/core/meta.hpp"
#include "ingot/core/status.hpp"
#include "ingot/core/visibility.hpp"

namespace ingot {

/// An input, output or state. Where sizes vary, `shape` and `count` are the largest.
template <class T, int Rank> struct TensorInfo {
  using Element = T;
  INGOT_UNEXPORTED static constexpr int rank = Rank;

  const char* name; ///< As in the ONNX file.
  size_t shape[Rank > 0 ? Rank : 1];
  size_t count;
  /// A quantised element stands for scale * (element - zero_point).
  float scale = 1.0F;
  int32_t zero_point = 0;
  /// With --stream: the axis along which blocks follow one another, or -1 for none.
  int time_axis = -1;
  /// The steps that a streamed output gives before the first of the whole clip's.
  size_t delay = 0;
};

/// A size that is chosen at run time.
struct SizeInfo {
  const char* name;
  int64_t min;
  int64_t max;

  INGOT_ABI_TAG INGOT_INLINE constexpr bool allows(int64_t size) const { return min <= size && size <= max; }
};

struct Property {
  const char* key;
  const char* value;
};

template <size_t Count> struct Metadata {
  Property properties[Count > 0 ? Count : 1];

  INGOT_ABI_TAG INGOT_INLINE constexpr size_t size() const { return Count; }
  INGOT_ABI_TAG INGOT_INLINE constexpr const Property* begin() const { return properties; }
  INGOT_ABI_TAG INGOT_INLINE constexpr const Property* end() const { return properties + Count; }

  /// Null if the model has no such key.
  INGOT_ABI_TAG INGOT_INLINE constexpr const char* operator[](const char* key) const {
    for (const Property& property : *this) {
      size_t same = 0;
      while (key[same] != '\0' && key[same] == property.key[same]) ++same;
      if (key[same] == property.key[same]) return property.value;
    }
    return nullptr;
  }
};

/// A few words for a log.
INGOT_ABI_TAG INGOT_INLINE constexpr const char* describe(Status status) {
  switch (status) {
  case Status::ok: return "ok";
  case Status::wrong_size: return "a container has the wrong number of elements";
  case Status::size_out_of_range: return "a size is outside the range that the model was compiled for";
  case Status::bound_exceeded: return "a size or an iteration count passed its bound";
  case Status::shape_mismatch: return "the shapes in a layer do not fit together";
  case Status::index_out_of_range: return "an index points outside its tensor";
  case Status::division_by_zero: return "an integer was divided by zero";
  case Status::invalid_value: return "an operand has a value that its operator forbids";
  case Status::bad_weights: return "the weights are damaged or belong to another model";
  case Status::overlap: return "an output, the state or the workspace overlaps another argument";
  case Status::state_mismatch: return "the state holds values for other sizes, and needs a reset";
  }
  return "unknown status";
}

} // namespace ingot
