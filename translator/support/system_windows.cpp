// The program's manifest makes UTF-8 the encoding of its arguments, its environment and the names of its files.
#if defined(_WIN32)
#include "support/system.hpp"

#include <mutex>
#include <random>
#include <vector>

#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include "ingot/harness/protocol.hpp"
#include "support/error.hpp"

namespace ingot::translator {
namespace fs = std::filesystem;
namespace {

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

std::string last_error() { return std::system_category().message(static_cast<int>(GetLastError())); }

std::string describe_exit(DWORD status) {
  constexpr DWORD first_exception = 0xC0000000;
  if (status == harness::out_of_time_status) return "ran out of time";
  if (status >= first_exception) return text("was stopped by an exception ({:#x})", status);
  return status == 0 ? "" : text("exited with status {}", status);
}

} // namespace

void prepare_streams() {
  for (std::FILE* stream : {stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  for (const DWORD stream : {STD_OUTPUT_HANDLE, STD_ERROR_HANDLE}) {
    if (DWORD mode = 0; GetConsoleMode(GetStdHandle(stream), &mode) != 0)
      SetConsoleMode(GetStdHandle(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
}

fs::path own_program() {
  std::wstring path(UNICODE_STRING_MAX_CHARS, 0);
  path.resize(GetModuleFileNameW(nullptr, path.data(), UNICODE_STRING_MAX_CHARS));
  return path;
}

fs::path user_cache_folder() {
  const wchar_t* const folder = _wgetenv(L"LOCALAPPDATA");
  return folder != nullptr ? folder : fs::path();
}

std::optional<FileIdentity> identify(const fs::path& path) {
  constexpr DWORD shared = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  const HANDLE opened = CreateFileW(path.c_str(), 0, shared, nullptr, OPEN_EXISTING, 0, nullptr);
  if (opened == INVALID_HANDLE_VALUE) return std::nullopt;
  const Handle file(opened, CloseHandle);
  BY_HANDLE_FILE_INFORMATION facts;
  if (GetFileType(opened) != FILE_TYPE_DISK || GetFileInformationByHandle(opened, &facts) == 0) return std::nullopt;
  return FileIdentity{facts.dwVolumeSerialNumber, uint64_t{facts.nFileIndexHigh} << 32 | facts.nFileIndexLow};
}

fs::path make_private_folder(const fs::path& parent, const std::string& prefix) {
  while (true) {
    const fs::path folder = fs::absolute(parent) / text("{}{:08x}", prefix, std::random_device()());
    std::error_code error;
    if (fs::create_directory(folder, error)) return folder;
    if (error) fail("cannot write in {}: {}", parent.string(), error.message());
  }
}

std::shared_ptr<void> defer_interrupts() {
  // Each Ctrl-C gets a thread, which waits here before the next handler ends the process.
  static std::recursive_mutex deferral;
  const auto wait = [](DWORD) -> BOOL {
    deferral.lock();
    return FALSE;
  };
  [[maybe_unused]] static const BOOL is_installed = SetConsoleCtrlHandler(wait, TRUE);
  return std::make_shared<std::scoped_lock<std::recursive_mutex>>(deferral);
}

ChildExit wait_for_any(std::span<const int> pids) {
  // The handles that reproc holds keep the numbers from being reused.
  std::vector<Handle> owners;
  std::vector<HANDLE> processes;
  for (const int pid : pids.first(std::min<size_t>(pids.size(), MAXIMUM_WAIT_OBJECTS))) {
    owners.emplace_back(OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid), CloseHandle);
    processes.push_back(owners.back().get());
  }
  const DWORD ended = WaitForMultipleObjects(static_cast<DWORD>(processes.size()), processes.data(), FALSE, INFINITE);
  DWORD status = 0;
  if (ended >= processes.size() || GetExitCodeProcess(processes[ended], &status) == 0)
    fail("lost track of a process: {}", last_error());
  return {pids[ended], describe_exit(status)};
}

SharedLibrary load_library(const std::string& path) {
  const HMODULE library = LoadLibraryW(fs::path(path).c_str());
  if (library == nullptr) fail("{}: {}", path, last_error());
  return {library, FreeLibrary};
}

void* find_symbol(const SharedLibrary& library, const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library.get()), name));
}

std::string library_name(const std::string& stem, int /*version*/) { return stem + ".dll"; }

} // namespace ingot::translator
#endif
