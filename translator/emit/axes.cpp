#include "emit/axes.hpp"

#include <algorithm>

namespace ingot::translator {
namespace {

/// One axis of all layouts. Those that repeat along it have a stride of 0.
struct LoopAxis {
  Dim size;
  Shape strides;
  bool folded = false;
};

using Loops = std::vector<LoopAxis>;

int64_t reach(const Dim& stride) { return stride == 0 ? INT64_MAX : std::max(stride.upper(), -stride.lower()); }

/// From the outermost to the innermost in the memory of the first layout, without those of one element.
Loops merged_loops(const Layouts& layouts, const Ints& folded_axes) {
  Loops loops;
  for (int64_t axis = 0; axis < std::ssize(layouts[0].shape); ++axis) {
    LoopAxis loop{
        layouts[0].shape[axis], {}, std::find(folded_axes.begin(), folded_axes.end(), axis) != folded_axes.end()};
    for (const Layout& layout : layouts) loop.strides.push_back(layout.shape[axis] == 1 ? 0 : layout.strides[axis]);
    if (loop.size != 1) loops.push_back(std::move(loop));
  }
  std::stable_sort(loops.begin(), loops.end(),
                   [](const LoopAxis& a, const LoopAxis& b) { return reach(a.strides[0]) > reach(b.strides[0]); });

  Loops merged;
  for (LoopAxis& loop : loops) {
    const auto continues = [&](const Dim& outer, const Dim& inner) { return outer == inner * loop.size; };
    if (!merged.empty() && merged.back().folded == loop.folded &&
        std::equal(merged.back().strides.begin(), merged.back().strides.end(), loop.strides.begin(), continues)) {
      loop.size = loop.size * merged.back().size;
      merged.pop_back();
    }
    merged.push_back(std::move(loop));
  }
  return merged;
}

/// Layouts other than the first show a stride of 0 as an extent of 1.
Layouts to_layouts(const Loops& loops, const Layouts& originals) {
  Layouts layouts;
  for (size_t i = 0; i < originals.size(); ++i) {
    Layout& layout = layouts.emplace_back(Layout{{}, {}, originals[i].offset});
    for (const LoopAxis& loop : loops) {
      layout.shape.push_back(i > 0 && loop.strides[i] == 0 ? 1 : loop.size);
      layout.strides.push_back(loop.strides[i]);
    }
  }
  return layouts;
}

LoopAxis single_step(size_t layouts) { return {1, Shape(layouts, 0)}; }

} // namespace

Layouts arrange_for_map(const Layouts& layouts) {
  Loops loops = merged_loops(layouts, {});
  if (loops.empty()) loops.push_back(single_step(layouts.size()));

  // An operand that is transposed is read in squares, for which its own innermost axis comes last but one.
  for (size_t i = 1; i < layouts.size(); ++i) {
    const auto contiguous =
        std::find_if(loops.begin(), loops.end() - 1, [&](const LoopAxis& loop) { return loop.strides[i] == 1; });
    if (contiguous == loops.end() - 1 || loops.back().strides[i] == 0 || loops.back().strides[i] == 1) continue;
    std::rotate(contiguous, contiguous + 1, loops.end() - 1);
    break;
  }
  return to_layouts(loops, layouts);
}

ReductionLayouts arrange_for_reduction(const Layouts& layouts, const Ints& folded_axes) {
  Loops loops = merged_loops(layouts, folded_axes);
  LoopAxis inner = single_step(layouts.size());
  // A very short reduction axis would leave a vector nearly empty, so each result gets a lane instead.
  if (loops.size() > 1 && loops.back().folded && !loops.end()[-2].folded && loops.back().size.upper() <= 4 &&
      loops.end()[-2].size.upper() >= 8) {
    std::swap(loops.back(), loops.end()[-2]);
  }
  if (!loops.empty() && !loops.back().folded) {
    inner = loops.back();
    loops.pop_back();
  }
  const int64_t folded = loops.end() - std::stable_partition(loops.begin(), loops.end(),
                                                             [](const LoopAxis& loop) { return !loop.folded; });
  if (folded == 0) loops.push_back(single_step(layouts.size()));
  loops.push_back(inner);
  return {to_layouts(loops, layouts), std::max<int64_t>(folded, 1)};
}

} // namespace ingot::translator
