#include "weights/layouts/block_panels.hpp"

#include <cstring>

#include "ir/builder.hpp"
#include "weights/layouts/exact_halves.hpp"
#include "weights/layouts/panels.hpp"

namespace ingot::translator {

namespace {

int64_t words_of_a_column(const BlockFormat& format) { return format.blocks() * format.block_bytes() / 4; }

/// Calls visit(position by columns, position in panels) for each word of the values.
template <class Visit> void for_each_word(const BlockFormat& format, const Visit& visit) {
  const int64_t words = words_of_a_column(format);
  for (int64_t column = 0; column < format.columns; ++column) {
    const int64_t first = column / panel_width * words * panel_width + column % panel_width;
    for (int64_t word = 0; word < words; ++word) visit(column * words + word, first + word * panel_width);
  }
}

} // namespace

Values BlockPanels::pack(const Values& constants, bool may_narrow) const {
  Graph& graph = constants[0].graph();
  const Panels panels{format.columns};
  Tensor words(DType::u8, {panels.count(), words_of_a_column(format), panel_width, 4});
  const std::byte* const from = constants[0].constant()->bytes();
  for_each_word(format,
                [&](int64_t plain, int64_t packed) { std::memcpy(words.bytes() + 4 * packed, from + 4 * plain, 4); });
  Values packed{graph.add_constant(words)};
  for (size_t table = 1; table < constants.size(); ++table)
    packed.push_back(panels.pack(transpose(constants[table], {1, 0})));
  if (may_narrow) packed[1] = in_exact_halves(packed[1]);
  return packed;
}

void BlockPanels::unpack(std::span<Tensor> operands) const {
  Tensor values(DType::u8, {format.columns, format.blocks(), format.block_bytes()});
  for_each_word(format,
                [&](int64_t plain, int64_t packed) { values.copy_elements(4 * plain, operands[0], 4 * packed, 4); });
  operands[0] = values;
  for (Tensor& table : operands.subspan(1, format.operand_count() - 1))
    table = Panels{format.columns}.unpack(table).strided_copy({format.columns, format.blocks()}, {1, format.columns});
}

} // namespace ingot::translator
