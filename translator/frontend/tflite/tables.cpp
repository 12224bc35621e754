#include "frontend/tflite/tables.hpp"

#include <algorithm>
#include <numeric>

#include "ir/limits.hpp"

namespace ingot::translator::tflite {
namespace {

std::string_view stored_bytes(const file::Buffer& buffer, std::string_view bytes) {
  if (const auto* data = buffer.data(); data != nullptr && !data->empty())
    return {reinterpret_cast<const char*>(data->data()), data->size()};
  // An offset of 1 is a placeholder.
  if (buffer.offset() <= 1) return {};
  if (buffer.offset() > bytes.size() || buffer.size() > bytes.size() - buffer.offset())
    fail("it is cut short; copy or convert it again");
  return bytes.substr(buffer.offset(), buffer.size());
}

Tensor elements_of(std::string_view bytes, const file::Tensor& tensor, const Ints& sizes) {
  const bool is_packed = tensor.type() == file::ElementType::i4;
  const int64_t count = element_count(to_shape(sizes)).value();
  const int64_t needed = is_packed ? (count + 1) / 2 : max_bytes({dtype_of(tensor), {count}});
  if (std::ssize(bytes) < needed)
    fail("it is damaged: {} bytes cannot hold the shape {}", bytes.size(), to_string(sizes));
  Tensor result(dtype_of(tensor), sizes);
  if (!is_packed) bytes.copy(reinterpret_cast<char*>(result.bytes()), needed);
  for (int64_t i = 0; is_packed && i < count; ++i)
    result.set_integer(i, (((static_cast<uint8_t>(bytes[i / 2]) >> (i % 2 * 4)) & 15) ^ 8) - 8);
  return result;
}

Ints indices_of(file::Indices type, const void* table) {
  if (table == nullptr) return {};
  if (type == file::Indices::Indices32) return numbers(static_cast<const file::Indices32*>(table)->values());
  if (type == file::Indices::Indices16) return numbers(static_cast<const file::Indices16*>(table)->values());
  return type == file::Indices::Indices8 ? numbers(static_cast<const file::Indices8*>(table)->values()) : Ints{};
}

[[noreturn]] void refuse_sparsity() { fail("it is damaged: the indices of a sparse tensor do not fit its shape"); }

/// How far one step along each stored axis moves in the dense tensor, and how many steps there are. The axes of the
/// blocks follow those of the tensor.
std::pair<Ints, Ints> sparse_axes(const file::Sparsity& sparsity, Ints sizes) {
  const Ints order = numbers(sparsity.traversal_order());
  Ints strides = dense_strides(sizes);
  const int64_t rank = std::ssize(sizes);
  const Ints blocked = numbers(sparsity.block_map());
  if (!std::ranges::is_permutation(order, axis_range(0, rank + std::ssize(blocked)))) refuse_sparsity();
  for (const int64_t axis : blocked) {
    const int64_t block = entry(sparsity.axes(), inverse(order)[sizes.size()], "sparse axis").dense_size();
    if (axis < 0 || axis >= rank || block < 1 || sizes[axis] % block != 0) refuse_sparsity();
    sizes.push_back(block);
    strides.push_back(strides[axis]);
    sizes[axis] /= block;
    strides[axis] *= block;
  }
  return {permute(strides, order), permute(sizes, order)};
}

/// Where the stored elements of a sparse tensor go.
Ints sparse_positions(const file::Sparsity& sparsity, const Ints& sizes) {
  const auto [strides, counts] = sparse_axes(sparsity, sizes);
  Ints positions{0};
  for (size_t level = 0; level < counts.size(); ++level) {
    const file::SparseAxis& axis = entry(sparsity.axes(), static_cast<int64_t>(level), "sparse axis");
    const Ints segments = indices_of(axis.segments_type(), axis.segments());
    const Ints indices =
        axis.is_compressed() ? indices_of(axis.indices_type(), axis.indices()) : axis_range(0, counts[level]);
    if (axis.is_compressed() && (segments.size() <= positions.size() || !std::ranges::is_sorted(segments) ||
                                 segments[0] < 0 || segments.back() > std::ssize(indices)))
      refuse_sparsity();
    Ints deeper;
    for (size_t i = 0; i < positions.size(); ++i) {
      const int64_t first = axis.is_compressed() ? segments[i] : 0;
      const int64_t end = axis.is_compressed() ? segments[i + 1] : counts[level];
      if (end - first > counts[level]) refuse_sparsity();
      for (int64_t j = first; j < end; ++j) {
        if (indices[j] < 0 || indices[j] >= counts[level]) refuse_sparsity();
        deeper.push_back(positions[i] + indices[j] * strides[level]);
      }
    }
    positions = std::move(deeper);
  }
  return positions;
}

} // namespace

DType dtype_of(const file::Tensor& tensor) {
  using enum file::ElementType;
  static const std::map<file::ElementType, DType> types{
      {f32, DType::f32}, {f16, DType::f16}, {bf16, DType::bf16}, {f64, DType::f64}, {boolean, DType::boolean},
      {i4, DType::i8},   {i8, DType::i8},   {i16, DType::i16},   {i32, DType::i32}, {i64, DType::i64},
      {u8, DType::u8},   {u16, DType::u16}, {u32, DType::u32},   {u64, DType::u64}};
  if (!types.contains(tensor.type()))
    fail("the tensor {} holds neither real numbers nor bools", quoted_name(text_of(tensor.name())));
  return types.at(tensor.type());
}

Ints shape_of(const file::Tensor& tensor) {
  Ints sizes = numbers(tensor.shape());
  if (std::ssize(sizes) > limits::rank || std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    fail("it is damaged: the tensor {} has the shape {}", quoted_name(text_of(tensor.name())), to_string(sizes));
  return sizes;
}

std::optional<Scales> scales_of(const file::Tensor& tensor) {
  const file::Quantization& stored = or_defaults(tensor.quantization());
  if (stored.details_type() != 0)
    fail("the tensor {} has a quantisation of its own", quoted_name(text_of(tensor.name())));
  const std::vector<float> factors = items(stored.scale());
  if (!is_integer(dtype_of(tensor)) || factors.empty() || factors == std::vector{0.0F}) return std::nullopt;
  Scales scales{{factors.begin(), factors.end()}, numbers(stored.zero_point())};
  if (scales.zeros.size() != factors.size())
    scales.zeros.assign(factors.size(), scales.zeros.empty() ? 0 : scales.zeros[0]);
  // Converters have given a bias the axis of its filters.
  if (factors.size() > 1 && shape_of(tensor).size() > 1) scales.axis = stored.axis();
  return scales;
}

std::optional<Tensor> constant_of(const file::Tensor& tensor, const file::Model& model, std::string_view bytes) {
  const Ints sizes = shape_of(tensor);
  const std::string_view stored =
      tensor.buffer() == 0 ? "" : stored_bytes(entry(model.buffers(), tensor.buffer(), "buffer"), bytes);
  if (tensor.sparsity() == nullptr)
    return stored.empty() && element_count(to_shape(sizes)) != 0 ? std::nullopt
                                                                 : std::optional(elements_of(stored, tensor, sizes));
  if (element_count(to_shape(sizes)).value() > limits::table_entries)
    fail("a sparse tensor has the shape {}, and the limit is {} elements", to_string(sizes), limits::table_entries);
  Tensor dense(dtype_of(tensor), sizes);
  const Ints positions = dense.count() > 0 ? sparse_positions(*tensor.sparsity(), sizes) : Ints{};
  const Tensor values = elements_of(stored, tensor, {std::ssize(positions)});
  for (int64_t i = 0; i < values.count(); ++i) dense.copy_elements(positions[i], values, i);
  return dense;
}

} // namespace ingot::translator::tflite
