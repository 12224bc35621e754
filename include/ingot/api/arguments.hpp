// The parameters of a generated `run`: references to the caller's memory that check what they are given.
#pragma once

#include "ingot/api/containers.hpp"
#include "ingot/core/executor.hpp"
#include "ingot/core/visibility.hpp"

namespace ingot {
inline namespace INGOT_ABI_NAME {

/// A pointer and a count, for C++17, which has no std::span.
template <class T> struct Span {
  T* first;
  size_t count;
  constexpr T* data() const { return first; }
  constexpr size_t size() const { return count; }
};

template <class T> constexpr Span<T> span(T* first, size_t count) { return {first, count}; }

namespace detail {

template <class T, Index Count> class Elements {
public:
  Elements() = default;

  template <class C> INGOT_INLINE explicit Elements(C& container) {
    using Plain = RemoveConst<C>;
    using Given = ElementOf<C>;
    constexpr Index given_count = static_count<Plain>();
    constexpr bool is_container = supports<UseData, C> || is_c_array<Plain> || is_pointer<Plain>;
    constexpr bool has_right_type = can_stand_for<RemoveConst<Given>, RemoveConst<T>>();
    static_assert(is_container || (Count == 1 && has_right_type),
                  "ingot: pass an array, a pointer, or a dense container with data() and size()");
    static_assert(!is_container || has_right_type, "ingot: wrong element type for this tensor");
    static_assert(is_row_major<Plain>(), "ingot: a tensor must be dense and row-major, not column-major or strided");
    static_assert(Count == any_count || given_count == any_count || given_count == Count,
                  "ingot: wrong number of elements for this tensor");
    static_assert(!is_same<T, RemoveConst<T>> || is_same<Given, RemoveConst<Given>>,
                  "ingot: an output must not be const");

    data_ = elements_as<T>(first_element(container));
    may_have_spare_ = is_pointer<Plain> || given_count != any_count;
    if constexpr (supports<UseData, C>) {
      size_ = has_gaps(container) ? any_count : Index(container.size());
    } else {
      size_ = is_pointer<Plain> ? PTRDIFF_MAX : is_container ? given_count : 1;
    }
  }

  INGOT_INLINE T* data() const { return data_; }
  INGOT_INLINE Index size() const { return size_; }

  /// Whether it holds a tensor of `count` elements. One that cannot be resized may have some to spare.
  INGOT_INLINE bool holds(int64_t count = Count) const { return may_have_spare_ ? size_ >= count : size_ == count; }
  INGOT_INLINE bool has_room_for(int64_t count) const { return size_ >= count; }

private:
  T* data_ = nullptr;
  Index size_ = 0;
  bool may_have_spare_ = false;
};

template <class C, class Self> struct Unless { using Type = int; };
template <class Self> struct Unless<Self, Self> {};
template <class Self> struct Unless<Self&, Self> {};
template <class Self> struct Unless<const Self&, Self> {};

INGOT_INLINE Serial threads_of(Serial) { return {}; }
INGOT_INLINE Executor threads_of(const Executor& executor) { return executor; }

} // namespace detail

// NOLINTBEGIN(bugprone-forwarding-reference-overload): Unless leaves copies to the implicit constructors

/// Refers to `Count` elements that a model reads. The container must outlive it.
template <class T, Index Count = any_count> struct Input : detail::Elements<const T, Count> {
  Input() = default;
  template <class C, typename detail::Unless<C, Input>::Type = 0>
  INGOT_INLINE Input(C&& container) : detail::Elements<const T, Count>(container) {}
};

/// Refers to `Count` elements that a model writes. The container must outlive it, and is never resized.
template <class T, Index Count = any_count> struct Output : detail::Elements<T, Count> {
  Output() = default;
  template <class C, typename detail::Unless<C, Output>::Type = 0>
  INGOT_INLINE Output(C&& container) : detail::Elements<T, Count>(container) {}
};

// NOLINTEND(bugprone-forwarding-reference-overload)

/// Serial or Executor, for a type that converts to one of them.
template <class Threads> using ThreadsOf = decltype(detail::threads_of(detail::some<Threads>()));

} // namespace INGOT_ABI_NAME
} // namespace ingot
