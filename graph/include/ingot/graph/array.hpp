// Values on their way into and out of a graph. This knows xtensor's containers by their members, and includes none.
#pragma once

#include <cstring>

#include "ingot/graph/type.hpp"

namespace ingot::graph {

/// An xtensor container, view or expression.
template <class A>
concept ArrayLike = Element<typename A::value_type> && requires(const A& array) {
  array.shape().begin();
  array.begin();
};

/// A copy of some elements, in row-major order.
class Array {
public:
  template <ArrayLike A> Array(const A& array) : Array(element_type<typename A::value_type>) {
    sizes_.assign(array.shape().begin(), array.shape().end());
    append<typename A::value_type>(array);
  }
  template <Element T> Array(const std::vector<T>& vector) : Array(element_type<T>) {
    sizes_.push_back(static_cast<int64_t>(vector.size()));
    append<T>(vector);
  }
  /// Of rank 0.
  template <Element T> Array(T element) : Array(std::vector<T>{std::move(element)}) { sizes_.clear(); }

  ElementType dtype() const { return dtype_; }
  const std::vector<int64_t>& sizes() const { return sizes_; }

  /// As an xt::xarray or xt::xtensor of its own element type.
  template <ArrayLike A> A as() const {
    using T = typename A::value_type;
    require_type(element_type<T>);
    A array;
    if constexpr (requires { std::tuple_size<typename A::shape_type>::value; })
      require_rank(std::tuple_size_v<typename A::shape_type>);
    array.resize(std::vector<size_t>(sizes_.begin(), sizes_.end()));
    size_t position = 0;
    for (T& element : array) {
      if constexpr (std::same_as<T, std::string>) {
        element = strings_[position++];
      } else {
        std::memcpy(&element, bytes_.data() + sizeof(T) * position++, sizeof(T));
      }
    }
    return array;
  }

private:
  friend struct ArrayAccess;
  explicit Array(ElementType dtype) : dtype_(dtype) {}
  void require_type(ElementType wanted) const;
  void require_rank(size_t wanted) const;

  template <class T, class Elements> void append(const Elements& elements) {
    for (const T& element : elements) {
      if constexpr (std::same_as<T, std::string>) {
        strings_.push_back(element);
      } else {
        bytes_.append(reinterpret_cast<const char*>(&element), sizeof element);
      }
    }
  }

  ElementType dtype_;
  std::vector<int64_t> sizes_;
  std::string bytes_;
  std::vector<std::string> strings_;
};

} // namespace ingot::graph
