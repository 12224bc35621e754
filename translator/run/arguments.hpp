// Turns tensors into the arguments of a model's C function, and what it wrote back into tensors.
#pragma once

#include "run/program.hpp"

namespace ingot::translator {

/// The C++ expression for the function that takes these arguments.
std::string entry_point(const Unit& unit, bool threaded);

class Arguments {
public:
  struct Item {
    harness::Argument layout;
    std::string initial;
  };

  Arguments(const Unit& unit, const NamedTensors& inputs, bool threaded);

  const std::vector<Item>& items() const { return items_; }

  /// `written` has the bytes of each item after a run, or none if it is not written back.
  std::vector<Tensor> outputs(const std::vector<std::string_view>& written) const;

private:
  const Unit* unit_;
  Bindings sizes_;
  std::vector<Item> items_;
};

} // namespace ingot::translator
