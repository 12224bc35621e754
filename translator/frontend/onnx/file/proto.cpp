#include "frontend/onnx/file/proto.hpp"

#include <charconv>
#include <cstring>
#include <fstream>

#include "frontend/onnx/file/external_files.hpp"
#include "ir/limits.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::translator {
namespace {

namespace fs = std::filesystem;

int64_t stored_bytes(DType dtype, int64_t count) {
  return bit_size(dtype) < 8 ? (count * bit_size(dtype) + 7) / 8 : count * byte_size(dtype);
}

void require_amount(int64_t found, int64_t needed, std::string_view unit, const Type& type) {
  if (found != needed) fail("it holds {} {}, but {} needs {}", found, unit, to_string(type), needed);
}

/// Turns the bytes of a file, which lie at the tensor's start, into its elements.
void unpack_in_place(Tensor& tensor) {
  const int64_t bits = bit_size(tensor.dtype());
  const auto bytes = tensor.elements<uint8_t>();
  if (tensor.dtype() == DType::boolean) {
    for (uint8_t& byte : bytes) byte = byte != 0 ? 1 : 0;
  }
  if (bits >= 8) return;
  const unsigned sign = is_signed(tensor.dtype()) ? 1U << (bits - 1) : 0;
  for (int64_t i = tensor.count() - 1; i >= 0; --i) {
    const unsigned code = (bytes[i * bits / 8] >> (i * bits % 8)) & ((1U << bits) - 1);
    bytes[i] = static_cast<uint8_t>((code ^ sign) - sign);
  }
}

int64_t parse_position(const std::string& digits) {
  int64_t value = -1;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc() || end != digits.data() + digits.size() || value < 0) {
    fail("its external data has the offset or length {}", quoted_name(digits));
  }
  return value;
}

Tensor read_external(const onnx::TensorProto& proto, const Type& type, int64_t bytes, const fs::path& model) {
  std::string location;
  int64_t offset = 0;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_position(entry.value());
    if (entry.key() == "length") require_amount(parse_position(entry.value()), bytes, "bytes", type);
  }
  const fs::path file = find_external_file(location, model);
  const auto size = static_cast<int64_t>(fs::file_size(file));
  if (offset > size || bytes > size - offset) {
    fail("it needs {} bytes from offset {} of {}, which has only {}; copy that file again", bytes, offset,
         quoted_name(location), size);
  }
  Tensor tensor(type.dtype, fixed_sizes(type.shape));
  if (!std::ifstream(file, std::ios::binary).seekg(offset).read(reinterpret_cast<char*>(tensor.bytes()), bytes)) {
    fail("cannot read {}: {}", quoted_name(location), std::strerror(errno));
  }
  return tensor;
}

/// Each number of the field holds `width` bytes of the tensor.
template <class Field> Tensor read_field(const Field& field, const Type& type, int64_t bytes, int64_t width) {
  require_amount(field.size(), bytes / width, "values", type);
  Tensor tensor(type.dtype, fixed_sizes(type.shape));
  for (int i = 0; i < field.size(); ++i) std::memcpy(tensor.bytes() + i * width, &field[i], width);
  return tensor;
}

Tensor read_packed(const onnx::TensorProto& proto, const Type& type, const fs::path& model) {
  const int64_t size = byte_size(type.dtype);
  const int64_t bytes = stored_bytes(type.dtype, max_bytes(type) / size);
  if (proto.data_location() == onnx::TensorProto::EXTERNAL) return read_external(proto, type, bytes, model);
  if (!proto.raw_data().empty()) {
    require_amount(std::ssize(proto.raw_data()), bytes, "bytes", type);
    Tensor tensor(type.dtype, fixed_sizes(type.shape));
    std::memcpy(tensor.bytes(), proto.raw_data().data(), bytes);
    return tensor;
  }
  switch (type.dtype) {
  case DType::f32:
  case DType::c64: return read_field(proto.float_data(), type, bytes, sizeof(float));
  case DType::f64:
  case DType::c128: return read_field(proto.double_data(), type, bytes, sizeof(double));
  case DType::i64: return read_field(proto.int64_data(), type, bytes, size);
  case DType::u32:
  case DType::u64: return read_field(proto.uint64_data(), type, bytes, size);
  default: return read_field(proto.int32_data(), type, bytes, size);
  }
}

Type to_type(int64_t onnx_type, const Ints& sizes) {
  if (std::ssize(sizes) > limits::rank) fail("it has {} axes, and the limit is {}", sizes.size(), limits::rank);
  if (std::any_of(sizes.begin(), sizes.end(), [](int64_t size) { return size < 0; }))
    fail("its shape {} is negative", to_string(sizes));
  return {to_dtype(onnx_type), to_shape(sizes)};
}

Tensor read_dense(const onnx::TensorProto& proto, const fs::path& model) {
  const Ints sizes(proto.dims().begin(), proto.dims().end());
  const Type type = to_type(proto.data_type(), sizes);
  if (type.dtype == DType::string) {
    require_amount(proto.string_data_size(), element_count(type.shape).value(), "strings", type);
    return Tensor::of_strings({proto.string_data().begin(), proto.string_data().end()}).reshaped(sizes);
  }
  Tensor tensor = read_packed(proto, type, model);
  unpack_in_place(tensor);
  return tensor;
}

Tensor read_sparse(const onnx::SparseTensorProto& proto, const fs::path& model) {
  const Tensor values = read_dense(proto.values(), model);
  const Ints sizes(proto.dims().begin(), proto.dims().end());
  const Type type = to_type(proto.values().data_type(), sizes);
  if (max_bytes(type) > limits::folded_bytes)
    fail("{} is above the limit of {} bytes for a sparse tensor", to_string(type), limits::folded_bytes);
  Tensor dense(type.dtype, sizes);
  if (values.count() == 0) return dense;

  const Tensor indices = read_dense(proto.indices(), model);
  const Ints extents = indices.rank() == 2 ? sizes : Ints{dense.count()};
  require_amount(indices.count(), values.count() * std::ssize(extents), "indices", values.type());
  for (int64_t i = 0, next = 0; i < values.count(); ++i) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      const int64_t index = indices.integer(next++);
      if (index < 0 || index >= extent) fail("its index {} lies outside {}", index, to_string(sizes));
      position = position * extent + index;
    }
    dense.copy_elements(position, values, i);
  }
  return dense;
}

template <class Read> Tensor naming_errors(const std::string& name, Read read) {
  try {
    return read();
  } catch (const Error& error) {
    fail("tensor {}: {}", quoted_name(name), error.what());
  }
}

} // namespace

DType to_dtype(int64_t onnx_type) {
  constexpr int64_t float6e2m3 = 27;
  constexpr int64_t float6e3m2 = 28;
  if (onnx_type == float6e2m3 || onnx_type == float6e3m2)
    fail("the 6-bit float types are not supported; quantize the model to 4 or 8 bits");
  if (onnx_type < static_cast<int>(DType::f32) || onnx_type > static_cast<int>(DType::i2))
    fail("there is no element type number {}", onnx_type);
  return static_cast<DType>(onnx_type);
}

Tensor to_tensor(const onnx::TensorProto& proto, const fs::path& model) {
  return naming_errors(proto.name(), [&] { return read_dense(proto, model); });
}

Tensor to_tensor(const onnx::SparseTensorProto& proto, const fs::path& model) {
  return naming_errors(proto.values().name(), [&] { return read_sparse(proto, model); });
}

Declaration to_declaration(const onnx::ValueInfoProto& info) {
  const onnx::TypeProto* type = &info.type();
  while (type->has_sequence_type() || type->has_optional_type()) {
    type = type->has_sequence_type() ? &type->sequence_type().elem_type() : &type->optional_type().elem_type();
  }
  const onnx::TypeProto::Tensor& tensor = type->tensor_type();
  Declaration declaration{info.name(), {}, {}};
  if (tensor.elem_type() != onnx::TensorProto::UNDEFINED) declaration.dtype = to_dtype(tensor.elem_type());
  if (!tensor.has_shape()) return declaration;

  std::vector<DeclaredExtent>& shape = declaration.shape.emplace();
  for (const auto& dim : tensor.shape().dim()) {
    const std::string& name = dim.dim_param();
    // Exporters use these for sizes that have nothing to do with each other.
    const bool anonymous = name == "?" || name == "None" || name == "-1" || name == "*";
    const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
    shape.push_back({fixed ? std::optional(dim.dim_value()) : std::nullopt, anonymous ? "" : name});
  }
  return declaration;
}

std::string canonical_domain(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

} // namespace ingot::translator
