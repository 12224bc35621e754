#include "run/cycles.hpp"

#include <regex>
#include <sstream>
#include <unordered_map>

#include <reproc++/drain.hpp>

namespace ingot::translator {
namespace {

struct Instruction {
  uint64_t next;
  Cycles cycles;
  bool is_single_load;
};

/// Of "{r4-r7, lr}" or "{d8-d9}".
int64_t listed_words(const std::string& operands) {
  static const std::regex entry(R"(([a-z]+)(\d*)(?:-[a-z](\d+))?)");
  const std::string list = operands.substr(operands.find('{') + 1, operands.find('}') - operands.find('{') - 1);
  int64_t words = 0;
  for (std::sregex_iterator found(list.begin(), list.end(), entry), end; found != end; ++found) {
    const int64_t registers = (*found)[3].matched ? std::stoll((*found)[3]) - std::stoll((*found)[2]) + 1 : 1;
    words += (*found)[1] == "d" ? 2 * registers : registers;
  }
  return words;
}

/// From the instruction tables of the Cortex-M4's Technical Reference Manual, without the refill after a branch.
Cycles timing_of(const std::string& name, const std::string& operands) {
  const auto is = [&](std::initializer_list<const char*> stems) {
    return std::ranges::any_of(stems, [&](const char* stem) { return name.starts_with(stem); });
  };
  if (is({"ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop"})) {
    const int64_t words = listed_words(operands);
    return {1 + words, 1 + words};
  }
  if (is({"ldrd", "strd"})) return {3, 3};
  if (is({"ldr", "vldr"})) return {2, 2};
  if (is({"str", "vstr"})) return {1, 2};
  if (is({"vfma", "vfms", "vfnm", "vmla", "vmls", "vnml"})) return {2, 3};
  if (is({"vdiv", "vsqrt"})) return {14, 14};
  if (is({"sdiv", "udiv"})) return {2, 12};
  return {is({"it"}) ? 0 : 1, 1};
}

/// By address, without the harness.
std::unordered_map<uint64_t, Instruction> disassemble(const std::filesystem::path& image) {
  const ProcessResult listing = run_process({"arm-none-eabi-objdump", "--disassemble", image.string()});
  if (!listing.failure.empty()) fail("arm-none-eabi-objdump {}", listing.failure);
  std::unordered_map<uint64_t, Instruction> code;
  std::istringstream lines(listing.output);
  bool is_harness = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.ends_with(">:"))
      is_harness = line.ends_with("<ingot_trace>:") || line.find("<_ZN5ingot7harness") != std::string::npos;
    std::istringstream fields(line);
    std::string address, bytes, name, operands;
    for (std::string* field : {&address, &bytes, &name, &operands}) std::getline(fields, *field, '\t');
    if (is_harness || name.empty() || !address.ends_with(':')) continue;
    const uint64_t start = std::stoull(address, nullptr, 16);
    const auto digits = std::ranges::count_if(bytes, [](char letter) { return letter != ' '; });
    const bool loads = (name.starts_with("ldr") && !name.starts_with("ldrd")) || name.starts_with("vldr");
    code[start] = {start + digits / 2, timing_of(name, operands), loads};
  }
  return code;
}

/// Reads QEMU's log. That lists the addresses of each block when it is translated, and names it whenever it runs.
class Follower {
public:
  Follower(const std::filesystem::path& image, size_t layer_count)
      : code_(disassemble(image)), layers_(layer_count + 1), layer_(layer_count) {}

  bool has_ended() const { return has_ended_; }
  std::vector<Cycles> layers() const { return {layers_.begin(), layers_.end() - 1}; }

  void read(const std::string& line) {
    constexpr std::string_view marker = "layer ";
    if (line.starts_with("0x")) {
      extend(std::stoull(line, nullptr, 16));
    } else if (line.starts_with("Trace ")) {
      has_ended_ = has_started_ && line.find("harness7measure") != std::string::npos;
      enter(std::stoull(line.substr(line.find("0x")), nullptr, 16));
    } else if (line.starts_with(marker)) {
      layer_ = std::min<size_t>(std::stoull(line.substr(marker.size()), nullptr, 16), layers_.size() - 1);
      has_started_ = true;
    }
  }

private:
  struct Block {
    uint64_t start = 0;
    uint64_t end = 0;
    Cycles cycles;
    bool ends_in_load = false;
  };

  void extend(uint64_t address) {
    if (!fresh_) fresh_.emplace().start = address;
    const auto found = code_.find(address);
    if (found == code_.end()) return;
    const Instruction& instruction = found->second;
    fresh_->cycles.least += instruction.is_single_load && fresh_->ends_in_load ? 1 : instruction.cycles.least;
    fresh_->cycles.most += instruction.cycles.most;
    fresh_->ends_in_load = instruction.is_single_load;
    fresh_->end = instruction.next;
  }

  void enter(uint64_t name) {
    if (fresh_) blocks_[name] = *fresh_;
    fresh_.reset();
    const Block& block = blocks_[name];
    const bool has_branched = last_end_ != 0 && block.start != last_end_;
    layers_[layer_].least += block.cycles.least + (has_branched ? 1 : 0);
    layers_[layer_].most += block.cycles.most + (has_branched ? 2 : 0);
    last_end_ = block.end;
  }

  std::unordered_map<uint64_t, Instruction> code_;
  std::unordered_map<uint64_t, Block> blocks_;
  std::optional<Block> fresh_;
  uint64_t last_end_ = 0;
  /// The last is for what lies outside the layers.
  std::vector<Cycles> layers_;
  size_t layer_;
  bool has_started_ = false;
  bool has_ended_ = false;
};

} // namespace

std::vector<Cycles> estimate_cycles(const Board& board, const std::filesystem::path& image, size_t layer_count) {
  Follower follower(image, layer_count);
  Board logging = board;
  // Counting instructions would cut blocks short.
  logging.emulator.erase(std::ranges::find(logging.emulator, "-icount"), logging.emulator.end());
  reproc::options options;
  options.redirect.in.type = options.redirect.out.type = reproc::redirect::discard;
  options.redirect.err.type = reproc::redirect::pipe;
  reproc::process emulator =
      start_process(emulator_command(logging, image, 0) + Command{"-d", "in_asm,exec,nochain"}, std::move(options));

  std::string line;
  const auto take = [&](reproc::stream /*stream*/, const uint8_t* bytes, size_t count) {
    for (const uint8_t byte : std::span(bytes, count)) {
      if (byte != '\n') line += static_cast<char>(byte);
      if (byte == '\n' && !follower.has_ended()) follower.read(std::exchange(line, {}));
    }
    return follower.has_ended() ? std::make_error_code(std::errc::operation_canceled) : std::error_code();
  };
  if (reproc::drain(emulator, reproc::sink::null, take)) std::ignore = emulator.kill();
  wait_for(emulator.pid().first);
  return follower.has_ended() ? follower.layers() : std::vector<Cycles>{};
}

} // namespace ingot::translator
