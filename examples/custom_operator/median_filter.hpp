// The function behind com.example.MedianFilter, which operators.json declares.
#pragma once

#include <algorithm>

#include "ingot/custom.hpp"

namespace example {

template <class T>
ingot::Status median_filter(ingot::TensorRef<const T> x, ingot::TensorRef<T> y, int64_t width, void* scratch) {
  if (width < 1 || width % 2 == 0) return ingot::Status::invalid_value;
  T* window = static_cast<T*>(scratch);
  for (ptrdiff_t i = 0; i < y.size(); ++i) {
    const ptrdiff_t line = i / y.extent(-1);
    std::copy_n(x.data + i + line * (width - 1), width, window);
    std::nth_element(window, window + width / 2, window + width);
    y[i] = window[width / 2];
  }
  return ingot::Status::ok;
}

} // namespace example
