#include "cli/command.hpp"
#include "frontend/onnx/call.hpp"
#include "run/installation.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::cli {
namespace {

void print_operators() {
  for (const auto& [key, rules] : translator::Operators::all().table()) {
    fmt::println("{} {} {}", key.first.empty() ? "ai.onnx" : key.first, key.second, rules.begin()->first);
  }
}

class Config : public Subcommand {
public:
  Help help() const override {
    return {"config", "Print the compiler flags that generated code needs", R"(Example:
  c++ -std=c++17 -O2 -I generated $(ingot config --cflags) main.cpp)"};
  }

  Flags flags() override {
    return {{"--cflags", "", "The include flags", sets(cflags_)},
            {"--cmake-dir", "", "The folder for CMake's ingot_DIR", sets(cmake_dir_)},
            {"--operators", "", "The domain, name and first opset of each operator that has a rule of its own",
             sets(operators_)}};
  }

  Exit run() override {
    if (int(cflags_) + int(cmake_dir_) + int(operators_) != 1)
      fail("say what to print: --cflags, --cmake-dir or --operators");
    if (cmake_dir_) {
      fmt::println("{}", (installation().share / "cmake").string());
      return Exit::success;
    }
    if (operators_) {
      print_operators();
      return Exit::success;
    }
    Command words = installation().include_flags();
    for (std::string& word : words) word = shell_word(word);
    fmt::println("{}", join(words, " "));
    return Exit::success;
  }

private:
  bool cflags_ = false;
  bool cmake_dir_ = false;
  bool operators_ = false;
};

} // namespace

std::unique_ptr<Subcommand> config_command() { return std::make_unique<Config>(); }

} // namespace ingot::cli
