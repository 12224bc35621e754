#include "target/target.hpp"

#include "options.hpp"

namespace ingot::translator {

Target target_of(const Options& options) {
  constexpr Target application_processor{
      .has_room_for_weights = true, .minimizes_ram = false, .integer_kernels = IntegerKernels::vector, .alignment = 64};
  constexpr Target microcontroller{
      .has_room_for_weights = false, .minimizes_ram = true, .integer_kernels = IntegerKernels::micro, .alignment = 16};
  Target target = options.goal == Goal::size ? microcontroller : application_processor;
  target.multiplies_bfloat16 = options.precision == Precision::bfloat16;
  target.knows_weights = options.weights != WeightStorage::file;
  return target;
}

} // namespace ingot::translator
