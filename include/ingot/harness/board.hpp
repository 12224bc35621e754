// Internal: the bare-metal program that serves a request (see protocol.hpp) on a Cortex-M or RV32 board in QEMU. The
// emulator loads its data and clears the rest of RAM, and its files are the host's, through semihosting.
#pragma once

#include <string.h>

#include "ingot/harness/entry.hpp"
#include "ingot/harness/protocol.hpp"

// From the linker script.
extern "C" char ingot_free_ram[], ingot_stack_top[], ingot_flash_bytes[], ingot_static_bytes[];

namespace ingot::harness {

/// The generated main file defines this.
void serve();

enum class HostCall : uintptr_t { open = 1, print = 4, write = 5, read = 6, exit = 0x20 };

#if defined(__riscv)

__attribute__((naked, aligned(16))) inline uintptr_t call_host(HostCall, const void*) {
  __asm__(".option push\n.option norvc\nslli zero, zero, 0x1f\nebreak\nsrai zero, zero, 7\n.option pop\nret");
}

inline Ticks now() {
  Ticks ticks;
  __asm__ volatile(".option push\n.option arch, +zicsr\ncsrr %0, minstret\ncsrr %1, minstreth\n.option pop"
                   : "=r"(ticks.fine), "=r"(ticks.coarse));
  return ticks;
}

inline Ticks operator-(Ticks a, Ticks b) { return {a.fine - b.fine, a.coarse - b.coarse - (a.fine < b.fine ? 1 : 0)}; }

#else

__attribute__((naked)) inline uintptr_t call_host(HostCall, const void*) { __asm__("bkpt 0xab\nbx lr"); }

inline Ticks now() {
  const auto* counter = reinterpret_cast<const volatile uint32_t*>(INGOT_BOARD_COUNTER);
  return {counter[0], counter[-1]};
}

inline Ticks operator-(Ticks a, Ticks b) { return {a.fine - b.fine, a.coarse - b.coarse}; }

#endif

[[noreturn]] inline void stop(uintptr_t status) {
  constexpr uintptr_t application_exit = 0x20026;
  const uintptr_t block[] = {application_exit, status};
  while (true) call_host(HostCall::exit, block);
}

inline void require(bool succeeded, const char* complaint) {
  if (succeeded) return;
  call_host(HostCall::print, complaint);
  stop(1);
}

/// As semihosting numbers "rb" and "wb".
enum class FileMode : uint8_t { read = 1, write = 5 };

struct File {
  uintptr_t handle;

  template <size_t Size> File(const char (&path)[Size], FileMode mode) {
    const uintptr_t block[] = {uintptr_t(path), uintptr_t(mode), Size - 1};
    handle = call_host(HostCall::open, block);
  }

  __attribute__((noinline)) void transfer(HostCall direction, const void* data, uint64_t bytes) const {
    const uintptr_t block[] = {handle, uintptr_t(data), uintptr_t(bytes)};
    require(bytes == 0 || call_host(direction, block) == 0, "cannot reach the host's files\n");
  }
  void receive(void* to, uint64_t bytes) const { transfer(HostCall::read, to, bytes); }
  void send(const void* from, uint64_t bytes) const { transfer(HostCall::write, from, bytes); }
};

inline constexpr size_t stack_room = 128 * 1024;
inline constexpr size_t guard_bytes = 16;

/// Hands out RAM that is filled with 0xFF, with a guard after each piece.
class Heap {
public:
  template <class T> T* allocate(uint64_t count) { return static_cast<T*>(take(count * sizeof(T))); }

private:
  __attribute__((noinline)) void* take(uint64_t bytes) {
    const uint64_t padded = (bytes + guard_bytes + 63) & ~uint64_t(63);
    require(padded + stack_room <= uint64_t(ingot_stack_top - next_), "the model does not fit the board's RAM\n");
    memset(next_, 0xFF, size_t(padded));
    next_ += padded;
    return next_ - padded;
  }

  char* next_ = ingot_free_ram;
};

/// Adds up each layer's ticks, from the calls that a traced model makes between them.
struct LayerClock {
  uint64_t* spent;
  uint32_t started;
  uint32_t running;
};

inline LayerClock layer_clock;

/// Measures one call: its ticks, and how far down it disturbed the stack.
__attribute__((noinline)) inline int64_t measure(Entry model, void* const* arguments, BoardUsage& usage) {
  constexpr uint32_t paint = 0xC0DEF00D;
  volatile uint32_t* top;
#if defined(__riscv)
  __asm__ volatile("mv %0, sp" : "=r"(top));
#else
  __asm__ volatile("mov %0, sp" : "=r"(top));
#endif
  auto* const bottom = reinterpret_cast<volatile uint32_t*>(uintptr_t(ingot_stack_top) - stack_room);
  volatile uint32_t* word = bottom;
  while (word < top) *word++ = paint;

  const Ticks start = now();
  const int status = model(arguments);
  usage.ticks = now() - start;

  for (word = bottom; word < top && *word == paint;) ++word;
  usage.stack_bytes = uint32_t(top - word) * sizeof paint;
  if (word == bottom) usage.stack_bytes = UINT32_MAX;
  return status;
}

template <size_t N, size_t M> void serve(Entry model, const char (&request_path)[N], const char (&response_path)[M]) {
  const File request_file(request_path, FileMode::read);
  const File response(response_path, FileMode::write);
  Request request;
  request_file.receive(&request, sizeof request);
  const size_t count = size_t(request.argument_count);

  Heap heap;
  auto* const layouts = heap.allocate<Argument>(count);
  auto* const arguments = heap.allocate<void*>(count);
  auto* const initial = heap.allocate<char*>(count);
  for (size_t i = 0; i < count; ++i) {
    const Argument& layout = layouts[i];
    request_file.receive(layouts + i, sizeof layout);
    arguments[i] = layout.workspace_offset < 0 ? heap.allocate<char>(layout.bytes)
                                               : static_cast<char*>(arguments[0]) + layout.workspace_offset;
    initial[i] = has_initial_bytes(layout.role) ? heap.allocate<char>(layout.bytes) : nullptr;
    if (initial[i] != nullptr) request_file.receive(initial[i], layout.bytes);
  }
  layer_clock.spent = heap.allocate<uint64_t>(request.layer_count + 1);

  BoardUsage usage{{}, 0, uint32_t(uintptr_t(ingot_flash_bytes)), uint32_t(uintptr_t(ingot_static_bytes))};
  for (uint64_t run = 0; run < checked_runs + request.later_blocks; ++run) {
    const bool is_later = run >= checked_runs;
    for (size_t i = 0; i < count; ++i) {
      if (!is_later && initial[i] != nullptr) memcpy(arguments[i], initial[i], size_t(layouts[i].bytes));
      uint64_t bytes = 0;
      if (is_later && layouts[i].role == Role::input) request_file.receive(&bytes, sizeof bytes);
      request_file.receive(arguments[i], bytes);
    }
    memset(layer_clock.spent, 0, size_t(request.layer_count) * sizeof(uint64_t));
    layer_clock.running = uint32_t(request.layer_count);
    const int64_t status = measure(model, arguments, usage);
    require(usage.stack_bytes != UINT32_MAX, "the stack overflowed\n");
    response.send(&status, sizeof status);
    for (size_t i = 0; i < count; ++i) {
      const auto* end = static_cast<const unsigned char*>(arguments[i]) + layouts[i].bytes;
      for (size_t past = 0; layouts[i].workspace_offset < 0 && past < guard_bytes; ++past) {
        require(end[past] == 0xFF, "it wrote past the end of an argument\n");
      }
      const Role role = layouts[i].role;
      if (is_later ? role == Role::output : is_written_back(role)) response.send(arguments[i], layouts[i].bytes);
    }
  }
  response.send(&usage, sizeof usage);
  response.send(layer_clock.spent, request.layer_count * sizeof(uint64_t));
}

} // namespace ingot::harness

extern "C" {

__attribute__((noinline)) inline void ingot_trace(int layer) {
  ingot::harness::LayerClock& clock = ingot::harness::layer_clock;
  clock.spent[clock.running] += ingot::harness::now().fine - clock.started;
  clock.running = uint32_t(layer);
  // For the estimate of cycles, which follows the emulator's log.
  char line[] = "layer 00000000\n";
  for (int i = 0; i < 8; ++i) line[6 + i] = "0123456789abcdef"[clock.running >> (28 - 4 * i) & 15];
  ingot::harness::call_host(ingot::harness::HostCall::print, line);
  clock.started = ingot::harness::now().fine;
}

// NOLINTBEGIN(misc-definitions-in-headers): only the main file includes this.

__attribute__((used, aligned(4))) void ingot_fault() { ingot::harness::require(false, "the processor faulted\n"); }

#if defined(__thumb2__) && !defined(__ARM_FEATURE_UNALIGNED)
/// The C library for this processor reads unaligned words, which are to fault.
__attribute__((used)) void* memcpy(void* to, const void* from, size_t count) {
  for (size_t i = 0; i < count; ++i) static_cast<volatile char*>(to)[i] = static_cast<const char*>(from)[i];
  return to;
}
#endif

__attribute__((used)) void ingot_main() {
#if defined(__arm__) && !defined(__ARM_FEATURE_UNALIGNED)
  // Unaligned words are to fault, as they do on a Cortex-M0+.
  constexpr uintptr_t configuration_register = 0xE000ED14;
  *reinterpret_cast<volatile uint32_t*>(configuration_register) |= 1U << 3;
#endif
  ingot::harness::serve();
  ingot::harness::stop(0);
}

#if defined(__riscv)

__attribute__((naked, section(".start"))) void ingot_reset() {
  __asm__("la sp, ingot_stack_top\nla t0, ingot_fault\n"
          ".option push\n.option arch, +zicsr\ncsrw mtvec, t0\n.option pop\ntail ingot_main");
}

#else

#if defined(__ARM_FP)
/// Switches the floating-point unit on before any compiled code runs.
__attribute__((naked)) void ingot_reset() {
  __asm__("movw r0, #0xED88\nmovt r0, #0xE000\nmov r1, #0xF00000\nstr r1, [r0]\ndsb\nisb\nb ingot_main");
}
#else
void ingot_reset() { ingot_main(); }
#endif

__attribute__((used, section(".start"))) const struct {
  char* stack;
  void (*handlers[3])();
} ingot_vectors = {ingot_stack_top, {ingot_reset, ingot_fault, ingot_fault}};

#endif

// NOLINTEND(misc-definitions-in-headers)
}
