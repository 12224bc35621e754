#include "plan/bands.hpp"

#include <deque>
#include <map>
#include <numeric>

#include "ingot/kernels/integer/micro_layout.hpp"
#include "ir/builder.hpp"
#include "lower/layers/dense.hpp"
#include "lower/layers/integer_conv.hpp"
#include "ops/dense/pool.hpp"
#include "ops/indexing/copy.hpp"
#include "ops/indexing/view.hpp"
#include "ops/integer/integer_conv16.hpp"
#include "ops/integer/integer_elementwise.hpp"

namespace ingot::translator {
namespace {

constexpr int64_t height_axis = 1;
/// Each band is a call in the generated code.
constexpr int64_t most_bands = 256;

bool is_image(const Type& type) {
  return type.rank() == 4 && is_fixed(type.shape) && type.shape[0] == 1 && max_bytes(type) > 0;
}

int64_t height_of(Value x) { return x.dim(height_axis).value(); }

/// Calls `use` with the node's primitive if that is a layer with a window.
template <class Use> bool with_windowed(const Node& node, Use use) {
  const auto as = [&](const auto* layer) { return layer != nullptr && (use(*layer), true); };
  return as(node.as<PackedIntegerConv>()) || as(node.as<DirectConv>()) || as(node.as<DepthwiseConv>()) ||
         as(node.as<IntegerConv16>()) || as(node.as<Pool>()) || as(node.as<IntegerPool>());
}

Window window_of(const Node& node) {
  Window window;
  with_windowed(node, [&](const auto& layer) { window = layer.window; });
  return window;
}

/// How the rows of a layer's output depend on those of an operand. Nothing for one that each band reads whole.
std::optional<WindowAxis> slide_over(const Node& node, size_t index) {
  if (const Window window = window_of(node); index == 0 && window.rank() > 0) return window.axes[0];
  const auto* layer = node.as<WithEpilogue>();
  const auto* conv = node.as<IntegerConv>();
  const bool is_residual = conv != nullptr && conv->residual && index == conv->residual_input();
  if (layer != nullptr && index > 0 && !layer->is_epilogue_operand(node, index) && !is_residual) return std::nullopt;
  const Value operand = node.inputs[index];
  if (operand.rank() == 4 && operand.dim(height_axis) == node.types[0].shape[height_axis]) return WindowAxis{};
  return std::nullopt;
}

bool averages_all(const Node& node) {
  // So many bytes have an exact sum in float32.
  constexpr int64_t most_pixels = 1 << 16;
  const auto* pool = node.as<IntegerPool>();
  if (pool == nullptr || !pool->averaging || pool->window.tap_count() > most_pixels) return false;
  const Shape& input = node.inputs[0].shape();
  return pool->window.stays_inside(input) && element_count(input) == input.back() * pool->window.tap_count();
}

struct Rows {
  int64_t first;
  int64_t end;
};

Rows rows_read(const WindowAxis& slide, Rows outputs, int64_t height) {
  const int64_t pad = slide.pad.value();
  return {std::max<int64_t>(outputs.first * slide.stride - pad, 0),
          std::min((outputs.end - 1) * slide.stride - pad + slide.reach(), height)};
}

class Bander {
public:
  Bander(Graph& graph, Chain chain, int64_t band_bytes, const std::function<Value(Value)>& operand)
      : graph_(graph), band_bytes_(band_bytes), operand_(operand) {
    hold_small_input(chain);
    for (Node* node : chain) {
      stages_[node];
      for (size_t i = 0; i < node->inputs.size(); ++i) {
        if (stages_.contains(node->inputs[i].node)) stages_[node->inputs[i].node].readers.emplace_back(node, i);
      }
    }
  }

  Value run(Node& last) {
    if (sums_bands(last)) return average(last);
    compute(last, height_of(last.output()));
    Values bands;
    for (const Piece& piece : stages_[&last].held) bands.push_back(piece.value);
    return concat(bands, height_axis);
  }

private:
  struct Piece {
    Value value;
    Rows rows;
    bool is_set_aside = false;
    /// Whether it was computed straight into the buffer of a window.
    bool is_joined = false;
  };

  struct Stage {
    /// The rows that it has computed, or else summed.
    int64_t done = 0;
    std::deque<Piece> held;
    std::vector<std::pair<const Node*, size_t>> readers;
  };

  /// An input that is no larger than a layer's scratch can move between layers, and so shrink as it is read.
  void hold_small_input(Chain chain) {
    const Value input = chain[0]->inputs[0];
    const auto has_room = [&](const Node* node) {
      return node->primitive->scratch_bytes(*node) >= max_bytes(input.type());
    };
    if (chain.size() == 1 || input.uses() != 1 || input.node->types.size() != 1 || !slide_over(*chain[0], 0)) return;
    if (std::ranges::any_of(chain, has_room))
      stages_[input.node] = {height_of(input), {{operand_(input), {0, height_of(input)}}}, {}};
  }

  int64_t band_rows(Value image, int64_t read_row_bytes = 0) const {
    const int64_t height = height_of(image);
    const int64_t rows = std::max(band_bytes_ / std::max(max_bytes(image.type()) / height, read_row_bytes),
                                  (height + most_bands - 1) / most_bands);
    const int64_t whole_tiles = detail::micro_pixels / std::gcd(image.dim(2).value(), detail::micro_pixels);
    return rows >= whole_tiles ? rows - rows % whole_tiles : rows;
  }

  void compute(Node& node, int64_t end) {
    Stage& stage = stages_[&node];
    if (stage.done >= end) return;
    const Value first = node.inputs[0];
    const int64_t stride = slide_over(node, 0).value_or(WindowAxis{}).stride;
    const int64_t most = band_rows(node.output(), stride * max_bytes(first.type()) / height_of(first));
    while (stage.done < end) {
      const Rows rows{stage.done, std::min(stage.done + most, end)};
      const Values inputs = operands_for(node, rows, [&](size_t index) { return slide_over(node, index); });
      latest_band_ = graph_.add(narrowed(node, rows), inputs)[0];
      stage.held.push_back({latest_band_, rows});
    }
  }

  template <class Slide> Values operands_for(Node& node, Rows rows, Slide slide_of) {
    const auto read = [&](size_t i) { return rows_read(*slide_of(i), rows, height_of(node.inputs[i])); };
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (stages_.contains(node.inputs[i].node)) compute(*node.inputs[i].node, read(i).end);
    }
    graph_.current_origins = node.origins;
    Values inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i)
      inputs.push_back(slide_of(i) ? gathered(node.inputs[i], read(i)) : operand_(node.inputs[i]));
    stages_[&node].done = rows.end;
    // This comes before the layer, which may then write over its input.
    for (const Value input : node.inputs) {
      if (stages_.contains(input.node)) trim(input);
    }
    return inputs;
  }

  static Value rows_of(const Piece& piece, Rows rows) {
    const int64_t first = std::max(rows.first, piece.rows.first);
    return slice(piece.value, height_axis, first - piece.rows.first, std::min(rows.end, piece.rows.end) - first);
  }

  Value gathered(Value image, Rows rows) {
    if (!stages_.contains(image.node)) return slice(operand_(image), height_axis, rows.first, rows.end - rows.first);
    std::vector<Piece*> used;
    for (Piece& piece : stages_[image.node].held) {
      if (piece.rows.first < rows.end && rows.first < piece.rows.end) used.push_back(&piece);
    }
    Values parts;
    for (Piece* piece : used) {
      // With the smallest bands, a window's buffer is not to be alive while earlier layers make its further rows.
      const bool is_early = band_bytes_ == 0 && used.size() > 1 && piece->value != latest_band_;
      parts.push_back(is_early ? viewed(rows_of(*piece, rows)) : rows_of(*piece, rows));
      piece->is_joined |= used.size() > 1 && !piece->is_set_aside && !is_early;
    }
    return concat(parts, height_axis);
  }

  /// Lets go of the rows that no reader needs again. The others must not keep a larger buffer alive.
  void trim(Value image) {
    Stage& stage = stages_[image.node];
    int64_t needed = height_of(image);
    for (const auto& [reader, index] : stage.readers) {
      const int64_t next = stages_[reader].done;
      if (sums_bands(*reader)) {
        needed = std::min(needed, next);
      } else if (next < reader->types[0].shape[height_axis].value()) {
        needed = std::min(
            needed,
            rows_read(slide_over(*reader, index).value_or(WindowAxis{}), {next, next + 1}, height_of(image)).first);
      }
    }
    std::erase_if(stage.held, [&](const Piece& piece) { return piece.rows.end <= needed; });
    for (Piece& piece : stage.held) {
      if (piece.rows.first >= needed && !piece.is_joined) continue;
      const Rows rows{std::max(needed, piece.rows.first), piece.rows.end};
      piece = {viewed(graph_.add(SetAside{}, {rows_of(piece, rows)})[0]), rows, true};
    }
  }

  /// Keeps the planner from making the rows in the next window's buffer, which would be alive from then on.
  Value viewed(Value rows) {
    return graph_.add(Slice(Shape(rows.rank(), 0), rows.shape(), Shape(rows.rank(), 1)), {rows})[0];
  }

  static PrimitivePtr narrowed(const Node& node, Rows rows) {
    PrimitivePtr result = node.primitive;
    with_windowed(node, [&](auto layer) {
      if (layer.window.rank() == 0) return;
      WindowAxis& slide = layer.window.axes[0];
      slide.pad = std::max<int64_t>(slide.pad.value() - rows.first * slide.stride, 0);
      slide.outputs = rows.end - rows.first;
      result = std::make_shared<decltype(layer)>(std::move(layer));
    });
    return result;
  }

  Value average(Node& pool) {
    const Value image = pool.inputs[0];
    const Averaging how = pool.as<IntegerPool>()->averaging.value_or(Averaging{});
    const int64_t pixels = height_of(image) * image.dim(2).value();
    Value sums = full(graph_, pool.types[0].shape, -how.zero * static_cast<double>(pixels), DType::i32);
    for (int64_t row = 0; row < height_of(image); row += band_rows(image)) {
      const Rows rows{row, std::min(row + band_rows(image), height_of(image))};
      const Value band = operands_for(pool, rows, [](size_t) { return std::optional(WindowAxis{}); })[0];
      sums = graph_.add(PixelSums{}, {sums, band})[0];
    }
    const float factor = how.divides ? how.scale / static_cast<float>(pixels) : how.scale;
    const Value steps = round(cast(sums, DType::f32) * factor) + how.result.zero;
    return cast(clamp(steps, how.result.lowest, how.result.highest), DType::i8);
  }

  Graph& graph_;
  int64_t band_bytes_;
  const std::function<Value(Value)>& operand_;
  std::map<const Node*, Stage> stages_;
  Value latest_band_;
};

} // namespace

bool runs_in_bands(const Node& node) {
  if (node.types.size() != 1 || !is_image(node.types[0]) || node.types[0].shape[height_axis] == 1) return false;
  if (node.inputs.empty() || !is_image(node.inputs[0].type())) return false;
  if (!std::ranges::all_of(node.inputs, [](Value input) { return is_fixed(input.shape()); })) return false;
  if (const auto* product = node.as<PanelMatMul>()) return product->shares_right(node);
  if (node.as<Map>() != nullptr || node.as<Lookup>() != nullptr || node.as<IntegerElementwise>() != nullptr)
    return true;
  if (!with_windowed(node, [](const auto&) {})) return false;
  if (const auto* pool = node.as<Pool>(); pool != nullptr && pool->pooling == Pooling::arg_max) return false;
  const Window window = window_of(node);
  if (window.rank() == 0) return true;
  // Every window has to read some of the image.
  const WindowAxis& slide = window.axes[0];
  return !window.transposed && slide.pad.is_constant() && slide.pad.value() >= 0 && slide.pad.value() < slide.reach() &&
         (slide.outputs.value() - 1) * slide.stride - slide.pad.value() < height_of(node.inputs[0]);
}

bool sums_bands(const Node& node) { return averages_all(node) && is_image(node.inputs[0].type()); }

Value averaged_in_two_axes(Value x) {
  if (!averages_all(*x.node) || x.operand(0).from<Reshape>() == nullptr) return {};
  const Value image = x.operand(0).operand(0);
  if (!is_image(image.type()) || image.dim(-1) != x.dim(-1)) return {};
  const Window whole{{{.taps = height_of(image)}, {.taps = image.dim(2).value()}}};
  return reshape(x.graph().add(IntegerPool(whole, x.from<IntegerPool>()->averaging), {image})[0], x.shape());
}

Value in_bands(Graph& graph, Chain chain, int64_t band_bytes, const std::function<Value(Value)>& operand) {
  return Bander(graph, chain, band_bytes, operand).run(*chain.back());
}

} // namespace ingot::translator
