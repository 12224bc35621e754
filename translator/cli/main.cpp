#include <cerrno>
#include <cstring>

#include "cli/parser.hpp"
#include "report/terminal.hpp"
#include "run/program.hpp"
#include "run/supervisor.hpp"

namespace ingot::cli {
namespace {

Exit dispatch(int count, char** words) {
  prepare_streams();
  if (is_supervisor()) {
    run_supervisor();
    return Exit::success;
  }
  std::vector<std::unique_ptr<Subcommand>> commands;
  for (const auto make : {compile_command, inspect_command, run_command, verify_command, bench_command,
                          quantize_command, migrate_command, config_command}) {
    commands.push_back(make());
  }
  Subcommand* const command = parse_command_line(count, words, commands);
  if (command != nullptr) command->arguments.assign(words + 2, words + count);
  const Exit exit = command != nullptr ? command->run() : Exit::success;
  if (std::fflush(stdout) != 0) fail("cannot write to standard output: {}", std::strerror(errno));
  return exit;
}

Exit reported(Exit exit, const std::string& message) {
  print_error(message);
  return exit;
}

Exit dispatch_and_report(int count, char** words) {
  try {
    return dispatch(count, words);
  } catch (const BuildError& error) {
    return reported(Exit::code_failed, error.what());
  } catch (const RunError& error) {
    return reported(Exit::code_failed, error.what());
  } catch (const Error& error) {
    return reported(Exit::refused, error.what());
  } catch (const std::system_error& error) {
    return reported(Exit::refused, error.what());
  } catch (const std::bad_alloc&) {
    return reported(Exit::refused, "out of memory");
  } catch (const std::exception& error) {
    return reported(Exit::internal_error, text("internal error, please report it: {}", error.what()));
  }
}

} // namespace
} // namespace ingot::cli

int main(int count, char** words) { return int(ingot::cli::dispatch_and_report(count, words)); }
