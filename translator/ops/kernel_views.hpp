// Tensors as the views that kernels take. Evaluators use them to run a kernel that is nothing but plain loops already.
#pragma once

#include "ingot/core/view.hpp"
#include "ir/tensor.hpp"

namespace ingot::translator {

template <class T> auto flat_view(Tensor& tensor) {
  return view(tensor.elements<T>().data(), dims(Index(tensor.count())));
}

template <class T> auto matrix_view(Tensor& tensor) {
  return view(tensor.elements<T>().data(), dims(Index(tensor.sizes()[0]), Index(tensor.sizes()[1])));
}

} // namespace ingot::translator
