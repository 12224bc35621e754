#include "cli/parser.hpp"

#include <CLI/CLI.hpp>

#include "ingot/core/config.hpp"
#include "support/error.hpp"
#include "support/strings.hpp"

namespace ingot::cli {
namespace {

constexpr const char* overview = R"(Examples:
  ingot compile digits.onnx -o generated
  c++ -std=c++17 -O2 -march=native -I generated $(ingot config --cflags) main.cpp
  ingot verify digits.onnx

`ingot COMMAND --help` describes a command.

Exit codes:
  0  success
  1  verify: an output differs, or not all of several cases pass
  2  the command line, the model or the data is refused; verify: the comparison shows too little
  3  the generated code fails to build, crashes or returns a status
  4  a fault in ingot itself)";

void add_flag(CLI::App& app, const Flag& flag) {
  const bool positional = !flag.names.starts_with('-');
  const bool optional = flag.names.starts_with('[');
  const std::string name = optional ? flag.names.substr(1, flag.names.size() - 2) : flag.names;
  const auto take = [flag, name](const std::string& value) {
    try {
      flag.take(value);
    } catch (const Error& error) {
      fail("{}: {}", name.substr(name.rfind(',') + 1), error.what());
    }
  };
  if (!positional && flag.value.empty()) {
    app.add_flag_callback(
           name, [take] { take(""); }, flag.help)
        ->group(flag.group);
    return;
  }
  const auto take_all = [take](const CLI::results_t& values) {
    for (const std::string& value : values) take(value);
    return true;
  };
  CLI::Option* const option = app.add_option(name, CLI::callback_t(take_all), flag.help);
  option->option_text(positional ? " " : flag.value)->required(positional && !optional)->group(flag.group);
  if (!flag.value.ends_with("...")) return;
  option->take_all();
  if (positional) option->expected(1, -1)->allow_extra_args();
}

} // namespace

Subcommand* parse_command_line(int count, char** words, const std::vector<std::unique_ptr<Subcommand>>& commands) {
  CLI::App app("Translates ONNX models into C++17 that needs no heap, exceptions or operating system.", "ingot");
  app.get_formatter()->label("POSITIONALS", "Arguments");
  app.get_formatter()->column_width(35);
  app.get_formatter()->right_column_width(80);
  app.get_formatter()->description_paragraph_width(110);
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag("--version",
                       text("ingot {}.{}.{}", INGOT_VERSION_MAJOR, INGOT_VERSION_MINOR, INGOT_VERSION_PATCH));
  app.footer(overview)->require_subcommand(0, 1);

  app.get_help_ptr()->group("Options");
  app.get_version_ptr()->group("Options");

  Subcommand* chosen = nullptr;
  std::vector<std::string> names;
  for (const auto& command : commands) {
    const Subcommand::Help help = command->help();
    names.push_back(help.name);
    CLI::App* const parser = app.add_subcommand(help.name, help.summary)->footer(help.details)->group("Commands");
    parser->get_help_ptr()->group("Options");
    parser->callback([&chosen, &command] { chosen = command.get(); });
    for (const Flag& flag : command->flags()) add_flag(*parser, flag);
  }
  if (count > 1 && words[1][0] != '-') parse_choice(words[1], names);

  try {
    app.parse(count, words);
  } catch (const CLI::Success& answer) {
    app.exit(answer);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    const auto given = app.get_subcommands();
    fail("{}; see `ingot {}--help`", error.what(), given.empty() ? "" : given[0]->get_name() + " ");
  }
  if (chosen == nullptr) fail("give a command: {}; see `ingot --help`", join(names));
  return chosen;
}

void parse_flags(const std::vector<std::string>& words, const Flags& flags) {
  CLI::App app;
  app.set_help_flag();
  for (const Flag& flag : flags) add_flag(app, flag);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    fail("{}", error.what());
  }
}

} // namespace ingot::cli
