// Internal: gives the C functions of all models one signature.
#pragma once

#include "ingot/core/meta.hpp"

namespace ingot::harness {

/// Each argument points to a parameter's memory, or to the value of a parameter that is no pointer.
using Entry = int (*)(void* const* arguments);

template <class T> struct Parameter {
  static T from(void* argument) { return *static_cast<T*>(argument); }
};
template <class T> struct Parameter<T*> {
  static T* from(void* argument) { return static_cast<T*>(argument); }
};

template <class... Parameters, int... I>
int call(int (*function)(Parameters...), void* const* arguments, detail::Indices<I...>) {
  return function(Parameter<Parameters>::from(arguments[I])...);
}

template <class... Parameters> int call(int (*function)(Parameters...), void* const* arguments) {
  return call(function, arguments, detail::IndicesBelow<sizeof...(Parameters)>{});
}

template <auto Function> int entry(void* const* arguments) { return call(Function, arguments); }

template <class... Parameters> constexpr int count_parameters(int (*)(Parameters...)) { return sizeof...(Parameters); }

/// For a model with a weight file. The argument at `Position` holds the file, which the first call loads.
template <auto Function, int Position, class Weights, auto Load, size_t FileBytes>
int entry_with_weights(void* const* arguments) {
  static Weights weights;
  if (weights.data == nullptr) {
    if (const int status = Load(&weights, arguments[Position], FileBytes)) return status;
  }
  constexpr int count = count_parameters(Function);
  void* loaded[count];
  for (int i = 0; i < count; ++i) loaded[i] = i == Position ? &weights : arguments[i];
  return call(Function, loaded);
}

} // namespace ingot::harness
