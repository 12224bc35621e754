#include "run/data/runs.hpp"

#include <algorithm>
#include <utility>

namespace ingot::translator {
namespace {

/// The steps that a port has for so many of the dimension that is streamed.
int64_t steps_for(const Model& model, const Port& port, int64_t steps) {
  const Streaming& streaming = model.streaming.value();
  const int64_t in_period =
      port.type.shape[port.time_axis.value()].upper() / (streaming.block.upper() / streaming.period);
  return steps * in_period / streaming.period;
}

int64_t clip_length(const Model& model, const NamedTensors& clip) {
  std::optional<int64_t> length;
  for (const Port& port : model.inputs) {
    if (!port.time_axis) continue;
    const int64_t axis = *port.time_axis;
    if (!clip.contains(port.name)) fail("there is no data for the input {}", quoted_name(port.name));
    const Ints& sizes = clip.at(port.name).sizes();
    if (std::ssize(sizes) != port.type.rank())
      fail("the input {} has {} axes, but its data has the shape {}", quoted_name(port.name), port.type.rank(),
           to_string(sizes));
    const int64_t own = sizes[axis] / steps_for(model, port, 1);
    if (length.value_or(own) != own)
      fail("the clip of the input {} has {} steps, but an earlier one has {}", quoted_name(port.name), own,
           length.value_or(own));
    length = own;
  }
  return length.value_or(0);
}

void copy_steps(Tensor& to, int64_t at, const Tensor& from, int64_t first, int64_t count, int64_t axis) {
  const int64_t inner = dense_strides(to.sizes())[axis];
  const int64_t outer = element_count(to.type().shape, 0, axis).value();
  for (int64_t i = 0; i < outer && count > 0; ++i)
    to.copy_elements((i * to.sizes()[axis] + at) * inner, from, (i * from.sizes()[axis] + first) * inner,
                     count * inner);
}

Tensor with_steps(const Tensor& like, int64_t axis, int64_t steps) {
  Ints sizes = like.sizes();
  sizes[axis] = steps;
  return {like.dtype(), sizes};
}

std::optional<int64_t> call_count(const Model& model, const NamedTensors& inputs) {
  std::optional<int64_t> count;
  for (const Port& port : model.inputs) {
    if (!inputs.contains(port.name)) continue;
    const Tensor& calls = inputs.at(port.name);
    if (calls.rank() != port.type.rank() + 1 || calls.sizes()[0] != count.value_or(calls.sizes()[0]) ||
        calls.sizes()[0] == 0)
      return std::nullopt;
    count = calls.sizes()[0];
  }
  return count;
}

std::vector<NamedTensors> split_calls(const NamedTensors& inputs, int64_t count) {
  std::vector<NamedTensors> runs(count, inputs);
  for (const auto& [name, calls] : inputs) {
    if (calls.rank() == 0 || calls.sizes()[0] != count) continue;
    const Ints sizes(calls.sizes().begin() + 1, calls.sizes().end());
    for (int64_t i = 0; i < count; ++i)
      runs[i][name] = calls.strided_copy(sizes, dense_strides(sizes), i * calls.count() / count);
  }
  return runs;
}

/// Without the state.
NamedTensors stack_calls(const Model& model, std::vector<NamedTensors> runs) {
  for (const Carried pair : model.graph->carried) runs.back().erase(model.outputs[pair.output].name);
  NamedTensors outputs;
  for (const auto& [name, last] : runs.back()) {
    Ints sizes = last.sizes();
    sizes.insert(sizes.begin(), std::ssize(runs));
    Tensor& all = outputs[name] = Tensor(last.dtype(), sizes);
    for (int64_t i = 0; i < std::ssize(runs); ++i) {
      if (!runs[i].contains(name) || runs[i].at(name).type() != last.type())
        fail("the output {} changes its shape from one call to the next; give each call its own data",
             quoted_name(name));
      all.copy_elements(i * last.count(), runs[i].at(name), 0, last.count());
    }
  }
  return outputs;
}

} // namespace

std::vector<NamedTensors> split_runs(const Model& model, const NamedTensors& clip, Blocks blocks) {
  if (!model.streaming) {
    const std::optional<int64_t> calls = call_count(model, clip);
    return calls ? split_calls(clip, *calls) : std::vector{clip};
  }
  const auto& [block, period, warm_up] = *model.streaming;
  const int64_t length = clip_length(model, clip);
  for (const Port& port : model.outputs) {
    if (port.time_axis && steps_for(model, port, length / period * period) <= port.delay) {
      fail("the clip has {} steps, which end within the delay of the output {}; give a longer one", length,
           quoted_name(port.name));
    }
  }

  std::vector<NamedTensors> runs;
  const int64_t choices = blocks == Blocks::varied ? (block.upper() - block.lower()) / period + 1 : 1;
  for (int64_t done = 0, steps = 0; done < length; done += steps) {
    // The largest, the least, and then all over the range.
    const auto turn = std::ssize(runs);
    steps = block.upper() - (turn == 1 ? choices - 1 : turn * turn * 7 % choices) * period;
    NamedTensors& inputs = runs.emplace_back(clip);
    for (const Port& port : model.inputs) {
      if (!port.time_axis) continue;
      const Tensor& whole = clip.at(port.name);
      Tensor& part = inputs[port.name] = with_steps(whole, *port.time_axis, steps_for(model, port, steps));
      copy_steps(part, 0, whole, steps_for(model, port, done), steps_for(model, port, std::min(steps, length - done)),
                 *port.time_axis);
    }
  }
  return runs;
}

NamedTensors join_runs(const Model& model, const NamedTensors& clip, std::vector<NamedTensors> runs) {
  if (!model.streaming) return call_count(model, clip) ? stack_calls(model, std::move(runs)) : std::move(runs[0]);
  const int64_t length = clip_length(model, clip) / model.streaming->period * model.streaming->period;
  NamedTensors outputs = runs.back();
  for (const Port& port : model.outputs) {
    if (!port.time_axis) continue;
    const int64_t axis = *port.time_axis;
    const int64_t total = steps_for(model, port, length) - port.delay;
    Tensor& joined = outputs[port.name] = with_steps(runs[0].at(port.name), axis, total);
    int64_t position = -port.delay;
    for (const NamedTensors& run : runs) {
      const Tensor& part = run.at(port.name);
      const int64_t first = std::max<int64_t>(position, 0);
      copy_steps(joined, first, part, first - position, std::min(position + part.sizes()[axis], total) - first, axis);
      position += part.sizes()[axis];
    }
  }
  return outputs;
}

NamedTensors completed(const Model& model, NamedTensors joined, const NamedTensors& whole) {
  for (const Port& port : model.outputs) {
    if (!port.time_axis || !whole.contains(port.name)) continue;
    const int64_t axis = *port.time_axis;
    const Tensor& all = whole.at(port.name);
    const Tensor start = joined.at(port.name);
    const int64_t known = start.sizes()[axis];
    if (all.rank() != start.rank() || all.sizes()[axis] < known) continue;
    Tensor result = with_steps(start, axis, all.sizes()[axis]);
    if (result.type() != all.type()) continue;
    copy_steps(result, 0, start, 0, known, axis);
    copy_steps(result, known, all, known, all.sizes()[axis] - known, axis);
    joined[port.name] = result;
  }
  return joined;
}

Options for_whole_clip(const Model& model, const NamedTensors& clip, Options options) {
  if (const std::optional<StreamChoice> stream = std::exchange(options.stream, {})) {
    const int64_t length = clip_length(model, clip);
    options.dims[stream->dimension] = {length, length};
  }
  return options;
}

} // namespace ingot::translator
