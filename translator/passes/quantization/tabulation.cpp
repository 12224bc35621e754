#include "passes/quantization/tabulation.hpp"

#include <unordered_map>

#include "ops/elementwise/map.hpp"
#include "ops/indexing/view.hpp"
#include "passes/quantization/quantized_values.hpp"

namespace ingot::translator {
namespace {

/// Whether both are the same views of one tensor, but for tables on the way.
bool have_one_source(Value a, Value b) {
  const auto before_table = [](Value x) { return x.from<Lookup>() != nullptr ? x.operand(0) : x; };
  a = before_table(a);
  b = before_table(b);
  if (a == b) return true;
  const auto* left = a.from<ViewPrimitive>();
  const auto* right = b.from<ViewPrimitive>();
  return left != nullptr && right != nullptr && left->name() == right->name() &&
         left->attributes() == right->attributes() && have_one_source(a.operand(0), b.operand(0));
}

/// Its tables are indexed by the bits of the source.
class Tabulator {
public:
  Value apply(Value x, const std::function<int32_t(double)>& quantize) {
    const std::optional<Tensor> reals = tabulate(x, 0);
    if (!reals || !first_read_) return {};
    const auto function = [&](int64_t value) { return quantize(reals->real(value & 255)); };
    const Value table = lookup_behind(first_read_);
    if (!table) return look_up(first_read_, DType::i8, function);
    return with_same_views(first_read_, table, look_up(table.operand(0), DType::i8, function));
  }

private:
  std::optional<Tensor> tabulate(Value x, int depth) {
    constexpr int deepest = 32;
    if (const auto known = tables_.find(x); known != tables_.end()) return known->second;
    const auto* map = x.from<Map>();
    if (map == nullptr || depth >= deepest || is_integer(x.dtype())) return tabulate_read(x);
    std::vector<Tensor> operands;
    for (const Value input : x.node->inputs) {
      const std::optional<Tensor> operand = tabulate(input, depth + 1);
      if (!operand) return std::nullopt;
      operands.push_back(*operand);
    }
    Tensor table(x.dtype(), {256});
    run_program(map->program, operands, table);
    return tables_[x] = table;
  }

  std::optional<Tensor> tabulate_read(Value x) {
    const std::optional<QuantizedValue> read = quantized_behind(x);
    if (!read || (first_read_ && !have_one_source(first_read_, read->values))) return std::nullopt;
    if (!first_read_) first_read_ = read->values;
    const Value earlier = lookup_behind(read->values);
    Tensor table(x.dtype(), {256});
    for (int64_t value = INT8_MIN; value <= INT8_MAX; ++value)
      table.set_real(value & 255, read->quantization.real(earlier ? earlier.from<Lookup>()->of(value) : value));
    return tables_[x] = table;
  }

  Value first_read_;
  std::unordered_map<Value, Tensor, ValueHash> tables_;
};

} // namespace

Value tabulated(Value x, const std::function<int32_t(double)>& quantize) { return Tabulator().apply(x, quantize); }

} // namespace ingot::translator
