// Non-maximum suppression.
#ifndef INGOT_KERNELS_VISION_SUPPRESS_HPP
#define INGOT_KERNELS_VISION_SUPPRESS_HPP

#include "ingot/kernels/indexing/ranking.hpp"
#include "ingot/kernels/indexing/runs.hpp"

namespace ingot {
inline namespace INGOT_ABI {

enum class BoxFormat {
  corners,  ///< Two opposite corners, each as (y, x).
  centered, ///< The centre (x, y), then the width and the height.
};

namespace detail {

struct Box {
  float low[2];
  float high[2];

  INGOT_INLINE Box(const float* numbers, BoxFormat format) {
    for (int axis = 0; axis < 2; ++axis) {
      const float a = numbers[axis];
      const float b = numbers[axis + 2];
      low[axis] = format == BoxFormat::centered ? a - b / 2 : a < b ? a : b;
      high[axis] = format == BoxFormat::centered ? a + b / 2 : a < b ? b : a;
    }
  }
  INGOT_INLINE float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }
};

/// The boxes kept so far, with each coordinate in an array of its own, so that a vector tests many at once.
struct KeptBoxes {
  float* numbers;
  Index capacity;
  Index count = 0;

  INGOT_INLINE float* array(Index which) const { return numbers + which * capacity; }

  INGOT_INLINE void add(const Box& box) {
    for (int axis = 0; axis < 2; ++axis) {
      array(axis)[count] = box.low[axis];
      array(2 + axis)[count] = box.high[axis];
    }
    array(4)[count++] = box.area();
  }

  INGOT_INLINE bool suppress(const Box& box, float threshold) const {
    for (Index start = 0; start < count; start += simd::lanes) {
      // The lanes past the last box load as empty boxes, which overlap nothing.
      const auto load = [&](Index which) INGOT_INLINE_LAMBDA {
        const float* from = array(which) + start;
        return count - start >= simd::lanes ? simd::load(from) : simd::load(from, count - start);
      };
      const auto overlap = [&](int axis) INGOT_INLINE_LAMBDA {
        const simd::Vec length =
            simd::at_most(load(2 + axis), box.high[axis]) - simd::at_least(load(axis), box.low[axis]);
        return simd::at_least(length, 0.0F);
      };
      const simd::Vec shared = overlap(0) * overlap(1);
      if (simd::any(shared > 0.0F && shared / (load(4) + box.area() - shared) > threshold)) return true;
    }
    return false;
  }
};

/// Lists the scores above `threshold`, and gives their number.
INGOT_INLINE Index list_candidates(const float* scores, Index count, float threshold, Ranked<uint32_t>* candidates) {
  Index found = 0;
  simd::for_each_vector(count, [&](Index start, auto size) INGOT_INLINE_LAMBDA {
    if (!simd::any(simd::load(scores + start, size) > threshold)) return;
    for (Index i = start; i < start + size; ++i) {
      candidates[found] = Ranked<uint32_t>::of(order_key(scores[i]), i);
      found += Index(scores[i] > threshold);
    }
  });
  return found;
}

} // namespace detail

/// For each image and class, takes boxes by falling score while the score is above `score_threshold`, up to `limit` of
/// them, but for those whose intersection over union with one already taken is above `overlap_threshold`. Where
/// `has_score_threshold` is false, every score counts.
///
/// All is dense: boxes [images, boxes, 4], scores [images, classes, boxes], and three scalars. `selected` gets rows of
/// (image, class, box) while it has room, and `count` the number of all. `scratch` holds 28 bytes for each box.
template <class Boxes, class Scores, class Limit, class Overlap, class Threshold, class Selected, class Count>
INGOT_NOINLINE void suppress_non_maxima(Boxes boxes, Scores scores, Limit limit, Overlap overlap_threshold,
                                        Threshold score_threshold, Selected selected, Count count, BoxFormat format,
                                        bool has_score_threshold, void* scratch) {
  using Candidate = detail::Ranked<uint32_t>;
  const Index total = extent<1>(boxes);
  auto* candidates = static_cast<Candidate*>(scratch);
  Index found = 0;
  for (Index image = 0; image < extent<0>(scores); ++image) {
    for (Index kind = 0; kind < extent<1>(scores); ++kind) {
      const float* class_scores = scores.data + image * stride<0>(scores) + kind * stride<1>(scores);
      Index listed = 0;
      if (has_score_threshold) {
        listed = detail::list_candidates(class_scores, total, *score_threshold.data, candidates);
      } else {
        for (; listed < total; ++listed)
          candidates[listed] = Candidate::of(detail::order_key(class_scores[listed]), listed);
      }

      // A heap, as the limit is often reached long before all candidates are in order.
      detail::Heap heap(candidates, listed, [](Candidate a, Candidate b) INGOT_INLINE_LAMBDA { return b < a; });
      detail::KeptBoxes kept{at<float>(scratch, size_t(total) * sizeof(Candidate)), total};
      while (heap.size > 0 && kept.count < *limit.data) {
        const Index number = heap.pop().position();
        const detail::Box box(boxes.data + (image * total + number) * 4, format);
        if (kept.suppress(box, *overlap_threshold.data)) continue;
        kept.add(box);
        if (found < extent<0>(selected)) {
          selected.data[3 * found] = image;
          selected.data[3 * found + 1] = kind;
          selected.data[3 * found + 2] = number;
        }
        ++found;
      }
    }
  }
  *count.data = found;
}

} // namespace INGOT_ABI
} // namespace ingot

#endif
