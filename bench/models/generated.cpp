#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include <dlfcn.h>

#include "ingot/harness/entry.hpp"
#include "ingot/thread_pool.hpp"
#include "models/engine.hpp"

namespace ingot::bench {
namespace {

class Generated : public Engine {
public:
  Generated(const Job& job, const std::string& library, std::vector<Argument> arguments)
      : entry_(reinterpret_cast<harness::Entry>(load_symbol(library, "bench_entry"))), arguments_(std::move(arguments)),
        pool_(job.threads), executor_(pool_) {
    for (const Argument& argument : arguments_) {
      Line* const memory = buffers_.emplace_back(argument.bytes / sizeof(Line) + 1).data();
      std::memcpy(memory, argument.initial.data(), argument.initial.size());
      pointers_.push_back(argument.is_executor ? static_cast<void*>(&executor_) : memory);
    }
  }

  void run(std::int64_t times) override {
    const harness::Entry entry = entry_;
    void* const* const pointers = pointers_.data();
    for (; times > 0; --times) {
      if (const int status = entry(pointers)) throw std::runtime_error("returned the status " + std::to_string(status));
    }
  }

  std::string output(std::size_t index) override {
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (arguments_[i].output == int(index)) return {static_cast<const char*>(pointers_[i]), arguments_[i].bytes};
    }
    return "";
  }

private:
  struct alignas(64) Line {
    char bytes[64];
  };

  harness::Entry entry_;
  std::vector<Argument> arguments_;
  ThreadPool pool_;
  Executor executor_;
  std::vector<std::vector<Line>> buffers_;
  std::vector<void*> pointers_;
};

} // namespace

void* load_symbol(const std::string& library, const char* name) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW);
  void* const symbol = handle != nullptr ? dlsym(handle, name) : nullptr;
  if (symbol == nullptr) throw std::runtime_error(dlerror());
  return symbol;
}

std::unique_ptr<Engine> load_generated(const Job& job, const std::string& library, std::vector<Argument> arguments) {
  return std::make_unique<Generated>(job, library, std::move(arguments));
}

} // namespace ingot::bench
