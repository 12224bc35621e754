#include "cli/program_flags.hpp"

#include "report/summary.hpp"
#include "report/terminal.hpp"

namespace ingot::cli {

Flags compiler_flags(Toolchain& toolchain) {
  const auto compiler = [&toolchain](const std::string& line) {
    toolchain.compiler = split_words(line);
    if (toolchain.compiler.empty()) fail("the command is empty");
  };
  const auto flags = [&toolchain](const std::string& line) { toolchain.flags = split_words(line); };
  return {
      {"--cxx", "COMMAND", "The compiler; by default $CXX, or else c++", compiler},
      {"--cxxflags", "FLAGS", "Its flags, in place of \"-O2 -march=native\"", flags},
  };
}

Flags program_flags(ProgramSettings& settings) {
  Toolchain& toolchain = settings.toolchain;
  const auto emulator = [&toolchain](const std::string& line) { toolchain.emulator = split_words(line); };
  const auto threads = [&settings](const std::string& word) { settings.threads = parse_integer(word, 1); };
  const auto timeout = [&settings](const std::string& word) { settings.time_limit = parse_integer(word, 1); };
  const auto board = [&settings](const std::string& word) {
    std::vector<std::string> names;
    for (const Board& each : boards()) names.push_back(each.name);
    settings.board = &boards()[parse_choice(word, names)];
  };
  const Flags building = {
      {"--emulator", "COMMAND", "Runs what a cross compiler built: \"qemu-aarch64 -cpu max\"", emulator},
      {"--board", "NAME", "Run on an emulated microcontroller: cortex-m0plus, -m4, -m7, -m33, -m55, or rv32", board},
      {"--threads", "N", "Run on a pool of this many threads", threads},
      {"--timeout", "SECONDS", "Stop generated code that runs for longer", timeout},
      {"--keep", "DIR", "Leave the generated code and the program in this folder", stores(settings.keep)},
  };
  return grouped("Building and running", compiler_flags(toolchain) + building);
}

Model import_for(const NamedTensors& inputs, const Source& source, Options& options) {
  const NamedTensors chosen = options.constants;
  options = with_shapes_of(inputs, source, options);
  const Progress progress("Importing");
  Model model = import_binding_constants(source, inputs, options);
  for (const auto& [name, tensor] : options.constants) {
    if (!chosen.contains(name)) print_note(binding_note(name));
  }
  return model;
}

} // namespace ingot::cli
