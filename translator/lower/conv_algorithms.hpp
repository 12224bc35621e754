// Ways to write a convolution as another whose outputs fill whole vectors. Each takes a Conv with constant matrices for
// filters and no epilogue, and leaves gaps in the new filters where the old have no tap.
#pragma once

#include "ops/dense/conv.hpp"

namespace ingot::translator {

/// Adds a Conv with the kernel that suits it.
using ConvLowering = std::function<Value(const Conv&, const Values&)>;

/// Computes `factor` neighbouring pixels of a row as the channels of one. For one group, and no dilation on that axis.
Value widen(const Conv& conv, const Values& inputs, int64_t factor, const ConvLowering& add);

/// Makes the padding at both ends of a row part of the input.
Value pad_rows(const Conv& conv, const Values& inputs, const ConvLowering& add);

/// Filters each channel on its own and adds them up. For one group with one output.
Value sum_channels(const Conv& conv, const Values& inputs, const ConvLowering& add);

/// Takes the pixels that lie one dilation apart as an image of their own. For unit strides.
Value split_dilation(const Conv& conv, const Values& inputs, const ConvLowering& add);

/// Takes each plane of a volume as an image of its own. For a window that is one plane thick.
Value stack_planes(const Conv& conv, Values inputs, const ConvLowering& add);

/// Cuts a wide window into pieces of `taps`, each of which reads a shifted copy of the channels. For one group, and a
/// unit stride and dilation on that axis.
Value stack_taps(const Conv& conv, const Values& inputs, int64_t taps, const ConvLowering& add);

/// Joins each `factor` groups into one.
Value merge_groups(const Conv& conv, const Values& inputs, int64_t factor, const ConvLowering& add);

/// Computes all the pixels within one stride of a transposed convolution as the channels of an ordinary one. For one
/// group without dilation.
Value gather_phases(const Conv& conv, const Values& inputs, const ConvLowering& add);

} // namespace ingot::translator
