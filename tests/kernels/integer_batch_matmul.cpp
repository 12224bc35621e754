#include "array_support.hpp"
#include "ingot/kernels/integer/batch_matmul.hpp"
#include "integer_support.hpp"

using namespace ingot;
using namespace test;

namespace {

/// Two by two products, whose matrices have gaps between their rows.
struct Batch {
  static constexpr Index matrices = 4;
  Index rows, depth, columns;
  bool transposes_right;
  std::vector<int8_t> left = stored_as<int8_t>(random_integers(matrices * rows * (depth + 1)));
  std::vector<int8_t> right = stored_as<int8_t>(random_integers(matrices * (depth + 1) * (columns + 1)));
  BatchProduct product{random_integers(1)[0], random_integers(1)[0], 1.0F / 512, {7, -110, 127}};

  Index depth_stride() const { return transposes_right ? 1 : columns + 1; }
  Index column_stride() const { return transposes_right ? depth + 1 : 1; }
  Index right_size() const { return (depth + 1) * (columns + 1); }

  Reals expected() const {
    Reals results;
    for (Index row = 0; row < matrices * rows; ++row) {
      for (Index column = 0; column < columns; ++column) {
        const int8_t* others = &right[row / rows * right_size() + column * column_stride()];
        int64_t sum = 0;
        for (Index k = 0; k < depth; ++k) {
          sum += int64_t{left[row * (depth + 1) + k] - product.left_zero} *
                 (others[k * depth_stride()] - product.right_zero);
        }
        results.push_back(float(sum) * product.factor);
      }
    }
    return results;
  }

  template <class T, class Threads> Output<T> run(const Threads& threads, Index tasks) const {
    const Index pitch = depth + 1;
    Output<T> out(image_layer(2, {2}, {rows}), columns);
    std::vector<int32_t> scratch(tasks * detail::batch_matmul_task_bytes(depth, columns) / 4, 0x55555555);
    integer_batch_matmul(
        threads, view(left.data(), dims(2_c, 2_c, rows, depth), dims(2 * rows * pitch, rows * pitch, pitch, 1_c)),
        view(right.data(), dims(2_c, 2_c, depth, columns),
             dims(2 * right_size(), right_size(), depth_stride(), column_stride())),
        out.image(), product, tasks, scratch.data());
    return out;
  }

  void check() const {
    CAPTURE(rows, depth, columns, transposes_right);
    const Reals reals = expected();
    CHECK(run<float>(Serial{}, 1).mismatches(reals) == 0);
    CHECK(run<int8_t>(backwards, 3).mismatches(quantized(reals, product.quantization, Ties::to_even)) == 0);
  }
};

} // namespace

TEST_CASE("products of two activations are exact at every edge of a tile") {
  for (const bool transposes : {false, true}) {
    for (const Index size : edges) {
      Batch{size, 5, 3, transposes}.check();
      Batch{3, size, 35, transposes}.check();
      Batch{9, 33, size, transposes}.check();
    }
    Batch{2, 0, 5, transposes}.check();
    Batch{0, 3, 5, transposes}.check();
  }
}

TEST_CASE("the deepest product of extreme activations does not overflow") {
  Batch batch{1, 32768, 2, false};
  std::ranges::fill(batch.left, 127);
  std::ranges::fill(batch.right, -128);
  batch.product.left_zero = -128;
  batch.product.right_zero = 127;
  batch.check();
}
