#include "run/board.hpp"

#include <cmath>

#include "emit/literals.hpp"
#include "run/installation.hpp"
#include "support/files.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

constexpr uint32_t kib = 1024;
constexpr uint32_t mib = 1024 * kib;
/// With -icount shift=7, emulated time goes on by this much with each instruction.
constexpr double instruction_seconds = 128e-9;

/// On an MPS2 board, unless the caller changes that.
Board cortex_m(const std::string& cpu, const Command& flags, const std::string& machine) {
  return {.name = cpu,
          .compiler = "arm-none-eabi-gcc",
          .flags = Command{"-mcpu=" + cpu, "-mthumb", "--specs=nano.specs"} + flags,
          .emulator = {"qemu-system-arm", "-M", machine, "-icount", "shift=7,sleep=off"},
          .code = {0, 4 * mib},
          .constants = {},
          .ram = {0x20000000, 4 * mib},
          .counter = 0x40028018,
          .ticks_per_instruction = 25e6 * instruction_seconds};
}

/// It starts in the secure state, whose addresses these are.
Board cortex_m33() {
  Board board = cortex_m("cortex-m33", {"-mfloat-abi=hard", "-mfpu=fpv5-sp-d16"}, "mps2-an505");
  board.code = {0x10000000, 4 * mib};
  board.ram = {0x38000000, 4 * mib};
  board.counter = 0x50302018;
  board.ticks_per_instruction = 20e6 * instruction_seconds;
  return board;
}

Board cortex_m55() {
  Board board = cortex_m("cortex-m55", {"-mfloat-abi=hard"}, "mps3-an547");
  board.code = {0, 512 * kib};
  board.constants = {0x01000000, 2 * mib};
  board.ram = {0x21000000, 4 * mib};
  board.counter = 0x49302018;
  board.ticks_per_instruction = 20e6 * instruction_seconds;
  return board;
}

Board rv32() {
  return {.name = "rv32",
          .compiler = "riscv64-unknown-elf-gcc",
          .flags = {"-march=rv32imac", "-mabi=ilp32", "--specs=picolibc.specs"},
          .emulator = {"qemu-system-riscv32", "-M", "virt", "-bios", "none", "-icount", "shift=0,sleep=off"},
          .code = {0x80000000, 32 * mib},
          .constants = {},
          .ram = {0x82000000, 32 * mib},
          .counter = 0,
          .ticks_per_instruction = 1};
}

std::string linker_script(const Board& board) {
  const auto region = [](const char* name, Board::Memory memory) {
    return text("  {} : ORIGIN = {:#x}, LENGTH = {:#x}\n", name, memory.origin, memory.bytes);
  };
  return text(R"(MEMORY {{
{0}{1}{2}}}
ENTRY(ingot_reset)
SECTIONS {{
  .text : {{ KEEP(*(.start)) *(.text .text.*) }} > flash
  .ARM.exidx : {{ *(.ARM.exidx*) }} > flash
  .rodata : {{ *(.rodata .rodata.* .srodata .srodata.*) }} > {3}
  .data : {{ *(.data .data.* .sdata .sdata.*) }} > ram
  .bss : {{ *(.bss .bss.* .sbss .sbss.* COMMON) }} > ram
  ingot_free_ram = ALIGN(64);
  ingot_stack_top = ORIGIN(ram) + LENGTH(ram);
  ingot_flash_bytes = SIZEOF(.text) + SIZEOF(.rodata) + SIZEOF(.data);
  ingot_static_bytes = SIZEOF(.data) + SIZEOF(.bss);
}}
)",
              region("flash", board.code), board.constants ? region("constants", *board.constants) : "",
              region("ram", board.ram), board.constants ? "constants" : "flash");
}

} // namespace

const std::vector<Board>& boards() {
  static const std::vector<Board> all = {
      // QEMU's only board with ARMv6-M has 16 kB of RAM, so a Cortex-M3 runs this code.
      cortex_m("cortex-m0plus", {"-mfloat-abi=soft"}, "mps2-an385"),
      cortex_m("cortex-m4", {"-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"}, "mps2-an386"),
      cortex_m("cortex-m7", {"-mfloat-abi=hard", "-mfpu=fpv5-d16"}, "mps2-an500"),
      cortex_m33(),
      cortex_m55(),
      rv32()};
  return all;
}

std::string to_string(const BoardCosts& costs) {
  return text("{} instructions, {} bytes of flash, and {} of RAM with {} of stack", costs.instructions,
              costs.flash_bytes, costs.ram_bytes, costs.stack_bytes);
}

int64_t instructions_in(const Board& board, const harness::Ticks& ticks) {
  // The fine counter has 32 bits, and the coarse one tells how often it went round.
  constexpr double round = 0x1p32;
  const double estimate = ticks.coarse * 0.01 / instruction_seconds * board.ticks_per_instruction;
  const double rounds = board.counter != 0 ? std::round((estimate - ticks.fine) / round) : ticks.coarse;
  return std::llround((ticks.fine + rounds * round) / board.ticks_per_instruction);
}

void build_image(const Board& board, const Toolchain& toolchain, const fs::path& folder, const std::string& name,
                 const Generated& generated) {
  std::string main = text("#define INGOT_BOARD_COUNTER {:#x}\n#include \"ingot/harness/board.hpp\"\n", board.counter);
  for (const GeneratedFile& file : generated.files) {
    if (file.name.ends_with(".cpp")) main += text("#include \"{}\"\n", file.name);
  }
  main += text("\nvoid ingot::harness::serve() {{ serve(entry<{}_run>, {}, {}); }}\n", name,
               string_literal((folder / "request").string()), string_literal((folder / "response").string()));
  const fs::path main_file = folder / (name + "-main.cpp");
  write_files({{main_file, main}, {folder / "board.ld", linker_script(board)}});

  const Toolchain usual;
  Command line = toolchain.compiler == usual.compiler ? Command{board.compiler} : toolchain.compiler;
  line = line + Command{"-std=c++17", "-fno-exceptions", "-fno-rtti", "-ffunction-sections", "-fdata-sections"} +
         board.flags + (toolchain.flags == usual.flags ? Command{"-O2"} : toolchain.flags) +
         Command{"-I" + installation().kernels.string(),
                 main_file.string(),
                 "-nostartfiles",
                 "-Wl,--gc-sections",
                 "-T",
                 (folder / "board.ld").string(),
                 "-lm",
                 "-o",
                 (folder / (name + ".elf")).string()};
  const ProcessResult result = run_process(line);
  if (result.failure.empty()) return;
  constexpr size_t longest = 6000;
  const bool is_too_large = result.output.find("overflowed by") != std::string::npos;
  throw BuildError(text("{} {}:\n{}",
                        is_too_large ? "the model does not fit the board " + board.name + "; the linker" : line[0],
                        result.failure, result.output.substr(0, longest)),
                   result.output);
}

Command emulator_command(const Board& board, const fs::path& image, int64_t time_limit) {
  return (time_limit > 0 ? Command{"timeout", std::to_string(time_limit)} : Command{}) + board.emulator +
         Command{"-nic",
                 "none",
                 "-display",
                 "none",
                 "-monitor",
                 "none",
                 "-serial",
                 "none",
                 "-semihosting-config",
                 "enable=on,target=native",
                 "-kernel",
                 image.string()};
}

} // namespace ingot::translator
