// The microcontrollers that QEMU emulates for `run`, `verify` and `bench`.
#pragma once

#include <optional>

#include "emit/emit.hpp"
#include "ingot/harness/protocol.hpp"
#include "run/toolchain.hpp"

namespace ingot::translator {

struct Board {
  struct Memory {
    uint32_t origin;
    uint32_t bytes;
  };

  std::string name;
  /// The C driver, which links no C++ library.
  std::string compiler;
  Command flags;
  Command emulator;
  Memory code;
  std::optional<Memory> constants; ///< If they do not follow the code.
  Memory ram;
  /// The address of the board's counter, and how often that ticks in an instruction. 0 for the processor's own.
  uint32_t counter;
  double ticks_per_instruction;
};

const std::vector<Board>& boards();

/// What one run takes on a board.
struct BoardCosts {
  int64_t instructions = 0;
  int64_t flash_bytes = 0;
  int64_t ram_bytes = 0; ///< With the inputs, the outputs and the stack.
  int64_t stack_bytes = 0;
};

/// "3460112 instructions, 34512 bytes of flash, ..."
std::string to_string(const BoardCosts& costs);

int64_t instructions_in(const Board& board, const harness::Ticks& ticks);

/// Links `folder`/NAME.elf, which calls NAME_run. It reads `folder`/request, and writes `folder`/response.
void build_image(const Board& board, const Toolchain& toolchain, const std::filesystem::path& folder,
                 const std::string& name, const Generated& generated);

/// `time_limit` is in seconds, and zero for none.
Command emulator_command(const Board& board, const std::filesystem::path& image, int64_t time_limit);

} // namespace ingot::translator
