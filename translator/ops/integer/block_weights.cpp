#include "ops/integer/block_weights.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "ingot/kernels/dense/block_layout.hpp"
#include "ops/indexing/indexing.hpp"
#include "ops/indexing/view.hpp"

namespace ingot::translator {

namespace {

/// A tensor that stands for a [depth, columns] matrix, in which `repeats` neighbours share an element.
struct Grid {
  Tensor tensor;
  std::array<int64_t, 2> strides;
  std::array<int64_t, 2> repeats{1, 1};

  int64_t index(int64_t k, int64_t column) const {
    return k / repeats[0] * strides[0] + column / repeats[1] * strides[1];
  }
  Grid transposed() const { return {tensor, {strides[1], strides[0]}, {repeats[1], repeats[0]}}; }
};

/// The scales or zero points of a matrix.
Grid parameter_grid(const Tensor& parameter, const Ints& sizes, Granularity granularity) {
  Grid grid{parameter, {0, 0}, {sizes[0], sizes[1]}};
  if (parameter.count() == 1) return grid;
  const int64_t axis = normalize_axis(granularity.axis, 2);
  if (granularity.block > 0) {
    grid = {parameter, {parameter.sizes()[1], 1}};
  } else {
    grid.strides[axis] = 1;
  }
  grid.repeats[axis] = std::max<int64_t>(granularity.block, 1);
  return grid;
}

/// Reads a quantised matrix where it lies. Those of language models are too large to spell out.
struct ScaledMatrix {
  int64_t depth;
  int64_t columns;
  Grid values;
  Grid zeros;
  Grid scales;

  ScaledMatrix transposed() const {
    return {columns, depth, values.transposed(), zeros.transposed(), scales.transposed()};
  }

  float scale(int64_t k, int64_t column) const { return scales.tensor.elements<float>()[scales.index(k, column)]; }

  /// The values less their zero points.
  void read_column(int64_t column, std::span<int16_t> centered) const {
    const auto read = [&](const auto* elements) {
      const auto* next = elements + values.index(0, column);
      for (int64_t k = 0; k < depth;) {
        const int64_t zero = zeros.tensor.integer(zeros.index(k, column));
        for (const int64_t end = std::min(k + zeros.repeats[0], depth); k < end; ++k)
          centered[k] = static_cast<int16_t>(next[k * values.strides[0]] - zero);
      }
    };
    const Tensor& all = values.tensor;
    if (all.dtype() == DType::i16) return read(all.elements<int16_t>().data());
    is_signed(all.dtype()) ? read(all.elements<int8_t>().data()) : read(all.elements<uint8_t>().data());
  }

  /// The largest number of rows such that the scales change only at its multiples, or zero if they never do.
  int64_t rows_of_equal_scales() const {
    int64_t rows = 0;
    for (int64_t k = scales.repeats[0]; k < depth && rows != scales.repeats[0]; k += scales.repeats[0]) {
      for (int64_t column = 0; column < columns; ++column) {
        if (scale(k, column) == scale(k - 1, column)) continue;
        rows = std::gcd(rows, k);
        break;
      }
    }
    return rows;
  }
};

std::optional<ScaledMatrix> scaled_matrix(Value x) {
  if (x.rank() == 2 && x.from<Transpose>() != nullptr) {
    const std::optional<ScaledMatrix> before = scaled_matrix(x.operand(0));
    return before ? std::optional(before->transposed()) : std::nullopt;
  }
  if (const auto* source = x.from<QuantizedConstant>(); source != nullptr && x.rank() == 2) {
    const Ints& sizes = source->values.sizes();
    return ScaledMatrix{sizes[0], sizes[1], Grid{source->values, {sizes[1], 1}},
                        parameter_grid(source->zeros, sizes, source->granularity),
                        parameter_grid(source->scales, sizes, source->granularity)};
  }
  const std::optional<ScaledIntegers> spelled_out = scaled_integers(x);
  if (!spelled_out || spelled_out->integers.count() == 0) return std::nullopt;
  const int64_t columns = x.dim(-1).value();
  const int64_t depth = spelled_out->integers.count() / columns;
  return ScaledMatrix{depth, columns, Grid{spelled_out->integers, {columns, 1}},
                      parameter_grid(Tensor(DType::i8, {}), {depth, columns}, {}),
                      Grid{spelled_out->scales, {columns, 1}}};
}

int64_t block_of(const ScaledMatrix& matrix, BlockForm form) {
  const int64_t declared = matrix.scales.repeats[0];
  if (form == BlockForm::compact && declared > 1) return std::min(declared, detail::round_up(matrix.depth, 32));
  const int64_t rows = matrix.rows_of_equal_scales();
  return rows != 0 ? rows : matrix.depth + matrix.depth % 2;
}

/// Calls visit(column, block, centered values) for each block.
template <class Visit> void for_each_block(const ScaledMatrix& matrix, int64_t block, const Visit& visit) {
  std::vector<int16_t> centered(matrix.depth);
  for (int64_t column = 0; column < matrix.columns; ++column) {
    matrix.read_column(column, centered);
    for (int64_t k = 0; k < matrix.depth; k += block)
      visit(column, k / block, std::span<const int16_t>(centered).subspan(k, std::min(block, matrix.depth - k)));
  }
}

std::optional<BlockFormat> narrowest_format(const ScaledMatrix& matrix, BlockForm form) {
  constexpr int64_t smallest_block = 2;
  BlockFormat format{matrix.depth, matrix.columns, 8, block_of(matrix, form)};
  if (format.block < smallest_block) return std::nullopt;
  int widest = 0;
  int reach = 0; // Below the middle of a range, which reaches one less above it.
  for_each_block(matrix, format.block, [&](int64_t /*column*/, int64_t /*block*/, std::span<const int16_t> values) {
    const auto [lowest, highest] = std::ranges::minmax(values);
    widest = std::max(widest, std::max<int>(highest, 0) - std::min<int>(lowest, 0));
    reach = std::max({reach, -lowest, highest + 1});
  });
  if (widest > UINT8_MAX) return std::nullopt;
  if (widest < 16 && format.block % 2 == 0) format.bits = 4;
  format.is_symmetric = form == BlockForm::compact && reach <= 1 << (format.bits - 1);
  return format;
}

} // namespace

std::string BlockFormat::name() const {
  return text("{} x {} of {} bits in {}blocks of {}", depth, columns, bits, is_symmetric ? "symmetric " : "", block);
}

int64_t BlockFormat::block_bytes() const { return 4 * block_words(bits, block); }

std::vector<double> BlockFormat::column(std::span<const Tensor> operands, int64_t index) const {
  std::vector<double> weights(depth);
  for (int64_t k = 0, entry = index * blocks(); k < depth; ++entry) {
    const int64_t zero = is_symmetric ? int64_t{1} << (bits - 1) : operands[2].integer(entry);
    const double scale = operands[1].real(entry);
    const uint8_t* const bytes = operands[0].elements<uint8_t>().data() + entry * block_bytes();
    for (int64_t bit = 0; bit < block * bits && k < depth; bit += bits)
      weights[k++] = static_cast<double>(((bytes[bit / 8] >> bit % 8) & ((1 << bits) - 1)) - zero) * scale;
  }
  return weights;
}

std::optional<BlockWeights> block_weights(Value matrix, BlockForm form) {
  const std::optional<ScaledMatrix> source = scaled_matrix(matrix);
  const std::optional<BlockFormat> found = source ? narrowest_format(*source, form) : std::nullopt;
  if (!source || !found) return std::nullopt;
  const BlockFormat format = *found;
  Tensor bytes(DType::u8, {format.columns, format.blocks(), format.block_bytes()});
  Tensor scales(DType::f32, {format.columns, format.blocks()});
  Tensor zeros(DType::u8, scales.sizes());
  for_each_block(*source, format.block, [&](int64_t column, int64_t block, std::span<const int16_t> values) {
    const int64_t entry = column * format.blocks() + block;
    const int zero = format.is_symmetric ? 1 << (format.bits - 1) : std::max(0, -std::ranges::min(values));
    scales.elements<float>()[entry] = source->scale(block * format.block, column);
    zeros.elements<uint8_t>()[entry] = static_cast<uint8_t>(zero);
    uint8_t* const own = bytes.elements<uint8_t>().data() + entry * format.block_bytes();
    const auto bits = static_cast<size_t>(format.bits);
    for (size_t i = 0; i < values.size(); ++i)
      own[i * bits / 8] |= static_cast<uint8_t>((values[i] + zero) << i * bits % 8);
  });
  Graph& graph = matrix.graph();
  BlockWeights weights{format, {graph.add_constant(bytes), graph.add_constant(scales)}};
  if (!format.is_symmetric) weights.operands.push_back(graph.add_constant(zeros));
  return weights;
}

std::vector<Type> BlockFilters::infer(const std::vector<Type>& /*inputs*/) const {
  return {{DType::f32, {1, format.depth, format.columns}}};
}

void BlockFilters::evaluate(Evaluation& evaluation) const {
  for (int64_t column = 0; column < format.columns; ++column) {
    const std::vector<double> weights = format.column(evaluation.inputs, column);
    for (int64_t k = 0; k < format.depth; ++k) evaluation.outputs[0].set_real(k * format.columns + column, weights[k]);
  }
}

std::vector<Type> BlockGather::infer(const std::vector<Type>& inputs) const {
  Shape shape = inputs[0].shape;
  shape.emplace_back(format.depth);
  return {{DType::f32, shape}};
}

void BlockGather::evaluate(Evaluation& evaluation) const {
  int64_t written = 0;
  for (const int64_t index : evaluation.inputs[0].integers()) {
    for (const double weight :
         format.column(std::span(evaluation.inputs).subspan(1), checked_position(index, format.columns)))
      evaluation.outputs[0].set_real(written++, weight);
  }
}

Value block_gather(const BlockWeights& weights, Value indices) {
  Values inputs = weights.operands;
  inputs.insert(inputs.begin(), indices);
  return indices.graph().add(BlockGather(weights.format), inputs)[0];
}

} // namespace ingot::translator
