// Reads the tables of a verified file. The verifier checks offsets, but not what the numbers in them mean.
#pragma once

#include <cstring>

#include <schema_generated.h>

#include "ir/tensor.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator::tflite {

namespace file = tflite_file;

/// An absent vector is empty.
template <class T> auto items(const flatbuffers::Vector<T>* vector) {
  using Item = typename flatbuffers::Vector<T>::return_type;
  return vector == nullptr ? std::vector<Item>() : std::vector<Item>(vector->begin(), vector->end());
}

template <class T> Ints numbers(const flatbuffers::Vector<T>* vector) {
  Ints result(vector == nullptr ? 0 : vector->size());
  // Older converters did not align 64-bit numbers.
  for (size_t i = 0; i < result.size(); ++i) {
    T number;
    std::memcpy(&number, vector->Data() + i * sizeof number, sizeof number);
    result[i] = number;
  }
  return result;
}

template <class T>
const T& entry(const flatbuffers::Vector<flatbuffers::Offset<T>>* tables, int64_t index, const char* kind) {
  if (tables == nullptr || index < 0 || index >= tables->size()) fail("it is damaged: there is no {} {}", kind, index);
  return *tables->Get(static_cast<flatbuffers::uoffset_t>(index));
}

/// Absent options have their defaults.
template <class T> const T& or_defaults(const T* options) {
  static const flatbuffers::DetachedBuffer empty = [] {
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(flatbuffers::Offset<T>(builder.EndTable(builder.StartTable())));
    return builder.Release();
  }();
  return options != nullptr ? *options : *flatbuffers::GetRoot<T>(empty.data());
}

inline std::string text_of(const flatbuffers::String* words) { return flatbuffers::GetString(words); }

/// A quantised element stands for (element - zero) * factor. There is one pair, or one for each position along `axis`.
struct Scales {
  std::vector<double> factors;
  Ints zeros;
  int64_t axis = 0;

  bool operator==(const Scales&) const = default;
};

/// 4-bit integers are read as int8.
DType dtype_of(const file::Tensor& tensor);
Ints shape_of(const file::Tensor& tensor);
std::optional<Scales> scales_of(const file::Tensor& tensor);
/// The dense elements of a constant. `bytes` is the whole file.
std::optional<Tensor> constant_of(const file::Tensor& tensor, const file::Model& model, std::string_view bytes);

} // namespace ingot::translator::tflite
