#include <stdexcept>

#include <reproc++/reproc.hpp>

#include "models/engine.hpp"

namespace ingot::bench {
namespace {

class Worker : public Engine {
public:
  Worker(const std::vector<std::string>& command, std::string outputs) : outputs_(std::move(outputs)) {
    reproc::options options;
    options.redirect.out.type = reproc::redirect::discard;
    options.redirect.err.type = reproc::redirect::pipe;
    options.stop.first = {reproc::stop::kill, reproc::infinite};
    if (const std::error_code error = process_.start(command, options)) throw std::system_error(error, command[0]);
    const std::string greeting = reply();
    version_ = greeting.substr(greeting.rfind('\n') + 1);
  }

  void run(std::int64_t times) override {
    const std::string line = std::to_string(times) + "\n";
    process_.write(reinterpret_cast<const std::uint8_t*>(line.data()), line.size());
    reply();
  }

  std::string output(std::size_t index) override { return read_file(outputs_ + std::to_string(index)); }
  std::string version() const override { return version_; }

private:
  std::string reply() {
    std::string text;
    for (std::uint8_t byte = 0; !process_.read(reproc::stream::err, &byte, 1).second; text += char(byte)) {
      if (byte == 0) return text;
    }
    throw std::runtime_error("it stopped: " + text);
  }

  std::string outputs_;
  reproc::process process_;
  std::string version_;
};

} // namespace

std::unique_ptr<Engine> load_worker(const std::vector<std::string>& command, const std::string& outputs) {
  return std::make_unique<Worker>(command, outputs);
}

} // namespace ingot::bench
