// The post-processing of SSD detectors: it decodes boxes against their anchors, and suppresses those that overlap.
#include <cmath>

#include "frontend/tflite/operation.hpp"

namespace ingot::translator::tflite {
namespace {

class Detection {
public:
  explicit Detection(const Operation& op)
      : op_(op), options_(custom_attributes(op.table)), most_(count("max_detections")), classes_(count("num_classes")),
        room_(most_ * count("max_classes_per_detection")) {}

  void convert() const {
    // The first column may be the background's.
    const Ref scores = op_.node("Squeeze", {op_.writer.slice(op_.real(1), 2, -classes_), Ints{0}});
    const Ref boxes = decoded_boxes();
    const Found found =
        number("use_regular_nms", 0) != 0 ? class_by_class(boxes, scores) : by_best_class(boxes, scores);
    const auto give = [&](size_t output, const Ref& rows, Ints shape) {
      shape[0] = room_;
      const Ref padded = op_.node("Concat", {rows, op_.node("Expand", {0.0, shape})}, {{"axis", 0}});
      op_.give_raw(op_.node("Unsqueeze", {op_.writer.slice(padded, 0, 0, room_), Ints{0}}), output);
    };
    give(0, op_.node("Gather", {boxes, found.anchors}), {0, 4});
    give(1, op_.writer.cast(found.classes, DType::f32), {0});
    give(2, found.scores, {0});
    op_.give_raw(op_.writer.cast(op_.node("Reshape", {found.count, Ints{1}}), DType::f32), 3);
  }

private:
  /// Vectors with an element for each class of each detection.
  struct Found {
    Ref anchors;
    Ref classes;
    Ref scores;
    Ref count;
  };

  double number(const char* name, std::optional<double> fallback = {}) const {
    const auto found = options_.find(name);
    if (found == options_.end() && fallback) return *fallback;
    const auto* value = found == options_.end() ? nullptr : &found->second;
    if (const auto* whole = std::get_if<int64_t>(value)) return static_cast<double>(*whole);
    if (const auto* real = std::get_if<double>(value)) return *real;
    fail("its option {} is missing", name);
  }

  int64_t count(const char* name, std::optional<double> fallback = {}) const {
    const double value = number(name, fallback);
    if (!(value >= 1 && value <= INT32_MAX)) fail("its option {} is {}", name, value);
    return std::llround(value);
  }

  /// [anchors, 4], as top, left, bottom and right. The inputs have the centre and the size.
  Ref decoded_boxes() const {
    const Tensor units = Tensor::of_reals({number("y_scale"), number("x_scale"), number("h_scale"), number("w_scale")});
    const Ref codes = op_.node("Div", {op_.node("Squeeze", {op_.writer.slice(op_.real(0), 2, 0, 4), Ints{0}}), units});
    const Ref anchors = op_.real(2);
    const Ref size = op_.writer.slice(anchors, 1, 2);
    const Ref center = op_.node(
        "Add", {op_.node("Mul", {op_.writer.slice(codes, 1, 0, 2), size}), op_.writer.slice(anchors, 1, 0, 2)});
    const Ref half = op_.node("Mul", {op_.node("Exp", {op_.writer.slice(codes, 1, 2)}), op_.node("Mul", {size, 0.5})});
    return op_.node("Concat", {op_.node("Sub", {center, half}), op_.node("Add", {center, half})}, {{"axis", 1}});
  }

  /// For scores [anchors, classes]: the anchor and the class of each box that stays.
  std::pair<Ref, Ref> suppressed(const Ref& boxes, const Ref& scores, int64_t most_in_class) const {
    // ONNX keeps the scores above its threshold, and TFLite those that equal it too.
    const double threshold = std::nextafter(static_cast<float>(number("nms_score_threshold")), -HUGE_VALF);
    const Ref kept =
        op_.node("NonMaxSuppression", {op_.node("Unsqueeze", {boxes, Ints{0}}),
                                       op_.node("Unsqueeze", {op_.writer.transpose(scores, {1, 0}), Ints{0}}),
                                       Ints{most_in_class}, number("nms_iou_threshold"), threshold});
    const auto column = [&](double index) {
      return op_.node("Gather", {kept, Tensor::scalar(index, DType::i64)}, {{"axis", 1}});
    };
    return {column(2), column(1)};
  }

  Found by_best_class(const Ref& boxes, const Ref& scores) const {
    const Ref anchors = suppressed(boxes, op_.node("ReduceMax", {scores, Ints{1}}), most_).first;
    const int64_t each = std::min(room_ / most_, classes_);
    const Refs best = op_.writer.nodes("TopK", {op_.node("Gather", {scores, anchors}), Ints{each}}, {}, 2);
    const auto flat = [&](const Ref& x) { return op_.node("Reshape", {x, Ints{-1}}); };
    const Ref repeated = op_.node("Tile", {op_.node("Unsqueeze", {anchors, Ints{1}}), Ints{1, each}});
    return {flat(repeated), flat(best[1]), flat(best[0]), op_.node("Size", {anchors})};
  }

  Found class_by_class(const Ref& boxes, const Ref& scores) const {
    constexpr double default_per_class = 100;
    const auto [anchors, classes] =
        suppressed(boxes, scores, std::min(count("detections_per_class", default_per_class), most_));
    const Ref positions = op_.node("Add", {op_.node("Mul", {anchors, Ints{classes_}}), classes});
    const Ref candidates = op_.node("Gather", {op_.node("Reshape", {scores, Ints{-1}}), positions});
    const Ref total = op_.node("Min", {op_.node("Shape", {candidates}), Ints{most_}});
    const Refs best = op_.writer.nodes("TopK", {candidates, total}, {}, 2);
    return {op_.node("Gather", {anchors, best[1]}), op_.node("Gather", {classes, best[1]}), best[0], total};
  }

  const Operation& op_;
  Attributes options_;
  int64_t most_;
  int64_t classes_;
  int64_t room_;
};

} // namespace

void add_detection_rules(Rules& rules) {
  rules.custom["TFLite_Detection_PostProcess"] = [](const Operation& op) { Detection(op).convert(); };
}

} // namespace ingot::translator::tflite
