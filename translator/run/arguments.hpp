// Turns tensors into the arguments of a model's C function, and what it wrote back into tensors.
#pragma once

#include "run/program.hpp"

namespace ingot::translator {

class Arguments {
public:
  struct Item {
    harness::Argument layout;
    std::string initial;
  };

  /// A later run of a series finds the weights and the state in place, and has no bytes for them. Its
  /// outputs have zeros for the state.
  enum class Turn : uint8_t { first, later };

  Arguments(const Unit& unit, const NamedTensors& inputs, Turn turn = Turn::first);

  const std::vector<Item>& items() const { return items_; }

  /// `written` has the bytes of each item after a run, or none if it is not written back. Gives the first `count`.
  NamedTensors outputs(std::span<const std::string_view> written, size_t count = SIZE_MAX) const;

private:
  Item item_for(const CParameter& parameter) const;
  std::string state_bytes(const CParameter& state) const;

  const Unit* unit_;
  BoundInputs inputs_;
  std::vector<Item> items_;
};

} // namespace ingot::translator
