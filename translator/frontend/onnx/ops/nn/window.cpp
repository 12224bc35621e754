#include "frontend/onnx/ops/nn/window.hpp"

namespace ingot::translator {
namespace {

enum class AutoPad : uint8_t { none, valid, same_upper, same_lower };

AutoPad read_auto_pad(const Call& call) {
  const std::string mode = call.string("auto_pad", "NOTSET");
  if (mode == "NOTSET" || mode.empty()) return AutoPad::none;
  if (mode == "VALID") return AutoPad::valid;
  if (mode == "SAME_UPPER") return AutoPad::same_upper;
  if (mode == "SAME_LOWER") return AutoPad::same_lower;
  fail("auto_pad is {}, not NOTSET, VALID, SAME_UPPER or SAME_LOWER", quoted_name(mode));
}

Ints read_list(const Call& call, const std::string& name, size_t length, int64_t fallback) {
  Ints values = call.integers(name, Ints{});
  if (values.empty()) return Ints(length, fallback);
  if (values.size() != length) fail("{} has {} entries, and needs {}", name, values.size(), length);
  for (const int64_t value : values) {
    if (value < INT32_MIN || value > INT32_MAX) fail("{} cannot hold {}", name, value);
  }
  return values;
}

/// All but the padding and the outputs.
Window read_steps(const Call& call, const Shape& input, const Ints& taps) {
  const Ints strides = read_list(call, "strides", taps.size(), 1);
  const Ints dilations = read_list(call, "dilations", taps.size(), 1);
  Window window;
  for (size_t i = 0; i < taps.size(); ++i) window.axes.push_back({taps[i], strides[i], dilations[i]});
  window.output_shape(input, 1); // refuses bad steps before anything is divided by them
  return window;
}

Dim share_before(const Dim& total, AutoPad mode) {
  return mode == AutoPad::same_upper ? floor_div(total, 2) : total - floor_div(total, 2);
}

/// ONNX forbids pads beside auto_pad, and runtimes differ in which they heed. Old converters wrote zeros there.
void require_agreement(const Ints& pads, size_t axis, const Dim& before, const Dim& after) {
  const bool agree = before == pads[axis] && after == pads[axis + pads.size() / 2];
  if (!agree && pads != Ints(pads.size(), 0)) fail("its pads {} contradict its auto_pad; remove one", to_string(pads));
}

} // namespace

Ints read_taps(const Call& call, Value weights) {
  const Ints sizes = fixed_sizes(weights.shape());
  if (sizes.size() < 3) fail(Status::shape_mismatch, "weights of shape {} have no window", to_string(sizes));
  Ints taps(sizes.begin() + 2, sizes.end());
  if (const Ints declared = call.integers("kernel_shape", Ints{}); !declared.empty() && declared != taps) {
    fail(Status::shape_mismatch, "kernel_shape is {}, but the weights are {}", to_string(declared), to_string(sizes));
  }
  return taps;
}

Window read_window(const Call& call, const Shape& input, const Ints& taps, Shape* pads_after) {
  Window window = read_steps(call, input, taps);
  const AutoPad mode = read_auto_pad(call);
  const Ints pads = read_list(call, "pads", 2 * taps.size(), 0);
  const bool rounds_up = call.flag("ceil_mode", 0);
  for (size_t i = 0; i < taps.size(); ++i) {
    WindowAxis& axis = window.axes[i];
    const Dim& inputs = input[i + 2];
    Dim after = pads[i + taps.size()];
    if (mode == AutoPad::same_upper || mode == AutoPad::same_lower) {
      axis.outputs = ceil_div(inputs, axis.stride);
      const Dim total = max((axis.outputs - 1) * axis.stride + axis.reach() - inputs, 0);
      axis.pad = share_before(total, mode);
      after = total - axis.pad;
      require_agreement(pads, i, axis.pad, after);
    } else {
      if (mode == AutoPad::valid) require_agreement(pads, i, 0, 0);
      axis.pad = pads[i];
      const Dim room = inputs + axis.pad + after - axis.reach();
      // The extra window of ceil_mode must start before the padding at the end.
      axis.outputs = rounds_up ? min(ceil_div(room, axis.stride) + 1, ceil_div(inputs + axis.pad, axis.stride))
                               : floor_div(room, axis.stride) + 1;
      require_at_least(
          call.graph(), axis.outputs, 0,
          text("a window that spans {} does not fit axis {} of {}", axis.reach(), i + 2, to_string(input)));
    }
    if (pads_after != nullptr) pads_after->push_back(after);
  }
  return window;
}

Window read_transposed_window(const Call& call, const Shape& input, const Ints& taps) {
  Window window = read_steps(call, input, taps);
  window.transposed = true;
  const AutoPad mode = read_auto_pad(call);
  const Ints pads = read_list(call, "pads", 2 * taps.size(), 0);
  const Ints extra = read_list(call, "output_padding", taps.size(), 0);
  Ints wanted = call.integers("output_shape", Ints{});
  if (wanted.size() == taps.size() + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty() && wanted.size() != taps.size()) {
    fail("output_shape has {} entries, and needs {}", wanted.size(), taps.size());
  }

  for (size_t i = 0; i < taps.size(); ++i) {
    WindowAxis& axis = window.axes[i];
    const Dim whole = (input[i + 2] - 1) * axis.stride + axis.reach() + extra[i];
    if (!wanted.empty() || mode == AutoPad::same_upper || mode == AutoPad::same_lower) {
      axis.outputs = wanted.empty() ? input[i + 2] * axis.stride : wanted[i];
      axis.pad = share_before(max(whole - axis.outputs, 0), mode);
      if (wanted.empty()) require_agreement(pads, i, axis.pad, whole - axis.outputs - axis.pad);
    } else {
      if (mode == AutoPad::valid) require_agreement(pads, i, 0, 0);
      axis.pad = pads[i];
      axis.outputs = whole - pads[i] - pads[i + taps.size()];
    }
  }
  return window;
}

} // namespace ingot::translator
