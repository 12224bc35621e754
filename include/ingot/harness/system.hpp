// Internal: what host.hpp needs of the operating system.
#pragma once

#include <stdlib.h>
#include <time.h>

#if defined(_WIN32)
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#elif !defined(__wasm__)
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "ingot/harness/protocol.hpp"

namespace ingot::harness {

/// No system has larger pages.
inline constexpr size_t page_bytes = 65536;

// map_guarded() gives whole pages, which are followed by one that cannot be touched, or else null.

#if defined(_WIN32)

inline void* map_guarded(size_t bytes) {
  return VirtualAlloc(VirtualAlloc(nullptr, bytes + page_bytes, MEM_RESERVE, PAGE_NOACCESS), bytes, MEM_COMMIT,
                      PAGE_READWRITE);
}

inline void make_read_only(void* pages, size_t bytes) {
  DWORD before = 0;
  VirtualProtect(pages, bytes, PAGE_READONLY, &before);
}

inline double now() {
  LARGE_INTEGER ticks, frequency;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&frequency);
  return double(ticks.QuadPart) / double(frequency.QuadPart);
}

inline void limit_time(unsigned seconds) {
  // A crash must end the program, and not wait for a click.
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS*) -> LONG { return EXCEPTION_EXECUTE_HANDLER; });
  const auto stop = [](void*, BOOLEAN) { TerminateProcess(GetCurrentProcess(), out_of_time_status); };
  HANDLE timer = nullptr;
  if (seconds > 0) CreateTimerQueueTimer(&timer, nullptr, stop, nullptr, 1000 * seconds, 0, 0);
}

#else

inline double now() {
  timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return double(time.tv_sec) + 1e-9 * double(time.tv_nsec);
}

#if defined(__wasm__)

// WebAssembly can neither protect memory nor interrupt a loop.
inline void* map_guarded(size_t bytes) { return aligned_alloc(page_bytes, bytes); }
inline void make_read_only(void* /*pages*/, size_t /*bytes*/) {}
inline void limit_time(unsigned /*seconds*/) {}

#else

inline void* map_guarded(size_t bytes) {
  void* const pages = mmap(nullptr, bytes + page_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages != MAP_FAILED && mprotect(pages, bytes, PROT_READ | PROT_WRITE) == 0 ? pages : nullptr;
}

inline void make_read_only(void* pages, size_t bytes) { mprotect(pages, bytes, PROT_READ); }
inline void limit_time(unsigned seconds) { alarm(seconds); }

#endif
#endif

} // namespace ingot::harness
