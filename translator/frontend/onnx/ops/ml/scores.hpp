// What the models of ai.onnx.ml share: rows of features go in, and scores and labels come out.
#pragma once

#include "frontend/onnx/call.hpp"

namespace ingot::translator {

inline Since machine_learning(int64_t opset = 1) { return {opset, "ai.onnx.ml"}; }

/// Input 0 as [rows, features] of `dtype`. A vector is one row.
Value feature_rows(const Call& c, DType dtype = DType::f32);

/// A list of floats as a constant of these sizes. Another length is refused.
Value real_constant(const Call& c, const std::string& attribute, const Ints& sizes);

/// The one attribute that is given of `stem` + "_strings", "_int64s", "_ints", "_floats" and "_tensor", as a vector.
Tensor typed_list(const Call& c, const std::string& stem);

/// Applies a `post_transform` to [rows, scores].
Value transform_scores(Value scores, const std::string& transform);

/// The label of the highest of each row's scores.
Value best_label(Value scores, const Tensor& labels);

/// The two outputs of a classifier from its scores [rows, classes].
Values classify(const Call& c, Value scores);
/// The same from one score [rows, 1], which favours the second class when above `threshold`. Without a transform, the
/// first class gets `total` less that score.
Values classify_binary(const Call& c, Value score, double threshold, double total);

} // namespace ingot::translator
