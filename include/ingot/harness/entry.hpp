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

} // namespace ingot::harness
