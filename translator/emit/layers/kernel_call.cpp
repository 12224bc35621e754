#include "ops/kernel_call.hpp"

#include "emit/layer.hpp"
#include "emit/literals.hpp"

namespace ingot::translator {
namespace {

struct Spell {
  Layer& layer;

  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(int64_t number) const { return element_literal(Tensor::of_integers({number}), 0); }
  std::string operator()(float number) const { return float_literal(number); }
  std::string operator()(double number) const { return double_literal(number); }
  std::string operator()(const Dim& size) const { return layer.extent(size); }
  std::string operator()(const Shape& sizes) const { return layer.dims(sizes); }
  std::string operator()(const Kernel::Code& code) const { return code.text; }
};

void emit_kernel_call(const KernelCall& call, Layer& layer) {
  const Kernel& kernel = call.kernel;
  std::vector<std::string> arguments;
  if (kernel.takes_threads) arguments.push_back(Layer::threads());
  for (size_t i = 0; i < layer.node().inputs.size(); ++i) arguments.push_back(layer.in(i));
  for (size_t i = 0; i < kernel.results.size(); ++i) arguments.push_back(layer.out(i));
  for (const Kernel::Setting& setting : kernel.settings) arguments.push_back(std::visit(Spell{layer}, setting));
  if (kernel.scratch) arguments.push_back(layer.scratch());

  layer.include(kernel.header);
  if (kernel.returns_status) {
    layer.try_call(kernel.name, arguments);
  } else {
    layer.call(kernel.name, arguments);
  }
}

} // namespace

void add_kernel_call_layers(Emitters& emitters) { emitters.add<KernelCall>(emit_kernel_call); }

} // namespace ingot::translator
