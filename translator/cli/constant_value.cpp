#include "cli/constant_value.hpp"

#include <nlohmann/json.hpp>

#include "run/data/data_set.hpp"
#include "run/data/tensors.hpp"

namespace ingot::cli {
namespace {

void flatten(const nlohmann::json& value, std::span<const int64_t> sizes, std::vector<nlohmann::json>& elements) {
  if (value.is_array() == sizes.empty() || (value.is_array() && std::ssize(value) != sizes[0])) {
    fail("its lists differ in length");
  }
  if (sizes.empty()) return elements.push_back(value);
  for (const nlohmann::json& part : value) flatten(part, sizes.subspan(1), elements);
}

Tensor element_value(const nlohmann::json& element) {
  if (element.is_string()) return Tensor::of_strings({element.get<std::string>()});
  if (element.is_boolean()) return Tensor::of_integers({element.get<bool>() ? 1 : 0}, DType::boolean);
  if (element.is_number_float()) return Tensor::of_reals({element.get<double>()}, DType::f64);
  if (!element.is_number()) fail("{} is not a number", element.dump());
  return Tensor::of_integers({element.get<int64_t>()}, element.is_number_unsigned() ? DType::u64 : DType::i64);
}

Tensor parse_value(const std::string& value, std::optional<DType> declared) {
  if (declared == DType::string && !value.starts_with('[')) return Tensor::of_strings({value}).reshaped({});
  if (value == "inf" || value == "-inf" || value == "nan") {
    return convert(Tensor::scalar(std::stod(value), DType::f32), declared.value_or(DType::f32));
  }
  nlohmann::json json = nlohmann::json::parse(value, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) json = nlohmann::json::parse("[" + value + "]", nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) fail("that is no file, and not a number or a list like [1,2,3] either");

  Ints sizes;
  for (const nlohmann::json* level = &json; level->is_array(); level = &level->front()) {
    sizes.push_back(std::ssize(*level));
    if (level->empty()) break;
  }
  std::vector<nlohmann::json> elements;
  flatten(json, sizes, elements);
  const bool has_fractions = std::ranges::any_of(elements, &nlohmann::json::is_number_float);
  Tensor tensor(declared.value_or(has_fractions ? DType::f32 : DType::i64), sizes);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    tensor.copy_elements(i, convert(element_value(elements[i]), tensor.dtype()), 0);
  }
  return tensor;
}

} // namespace

Tensor constant_value(const std::string& value, const Declaration& input) {
  std::error_code too_long;
  if (value.ends_with(".npy") || value.ends_with(".pb") || std::filesystem::is_regular_file(value, too_long)) {
    return read_tensor(value, input.dtype);
  }
  Tensor tensor = parse_value(value, input.dtype);
  if (!input.shape) return tensor;

  // One value fills the input, and a flat list takes its shape.
  Ints sizes;
  for (const DeclaredExtent& extent : *input.shape) sizes.push_back(extent.size.value_or(1));
  if (tensor.rank() == 0) return tensor.strided_copy(sizes, Ints(sizes.size(), 0));
  if (tensor.rank() == 1 && element_count(to_shape(sizes)) == tensor.count()) return tensor.reshaped(sizes);
  return tensor;
}

} // namespace ingot::cli
