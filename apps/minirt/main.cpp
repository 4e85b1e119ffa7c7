// Picks the command, and turns whatever goes wrong into a message and an exit status.
#include <cstdio>
#include <exception>
#include <new>
#include <string>
#include <vector>

#include "arguments/parser.h"
#include "command.h"
#include "minirt/library.hpp"
#include "terminal/progress.h"
#include "terminal/table.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

struct CommandEntry {
  const char* name;
  std::unique_ptr<Command> (*make)();
  const char* summary;
};

constexpr CommandEntry kCommands[] = {
#define MINIRT_COMMAND(name, factory, summary) {name, factory, summary},
#include "commands.inc"
#undef MINIRT_COMMAND
};

std::string overview() {
  Table table("ll");
  for (const CommandEntry& entry : kCommands) table.add({entry.name, entry.summary});
  return "minirt runs, times and rewrites ONNX models.\n\nUsage: minirt COMMAND [ARGUMENTS]\n\nCommands:\n" +
         table.text("  ") +
         "\n`minirt COMMAND --help` describes one, and `minirt --version` this build.\n\n"
         "Example:\n  minirt run model.onnx input.npy\n";
}

const CommandEntry& find_command(const std::string& name) {
  std::vector<std::string> names;
  for (const CommandEntry& entry : kCommands) {
    if (name == entry.name) return entry;
    names.emplace_back(entry.name);
  }
  fail_usage("there is no command " + in_quotes(name) + "; the commands are " + join(names, ", "));
}

int run_command(const CommandEntry& entry, const std::vector<std::string>& arguments) {
  const std::string program = std::string("minirt ") + entry.name;
  const std::unique_ptr<Command> command = entry.make();
  Options options;
  command->declare(options);
  try {
    if (!parse_arguments(program, entry.summary, options, arguments)) return kSuccess;
    const ProgressLine progress(program);
    return command->run();
  } catch (const Failure& failure) {
    if (failure.status() != kWrongUsage) throw;
    fail_usage(failure.what() + ("\nSee `" + program + " --help`."));
  }
}

int dispatch(const std::vector<std::string>& words) {
  if (words.empty()) {
    std::fputs(overview().c_str(), stderr);
    return kWrongUsage;
  }
  if (words[0] == "help" && words.size() > 1) return run_command(find_command(words[1]), {"--help"});
  if (words[0] == "help" || words[0] == "--help" || words[0] == "-h") {
    print(overview());
  } else if (words[0] == "--version") {
    print(format("minirt %s (%s)\n", version(), join(instruction_sets(), ", ").c_str()));
  } else {
    return run_command(find_command(words[0]), {words.begin() + 1, words.end()});
  }
  return kSuccess;
}

}  // namespace
}  // namespace minirt::cli

int main(int argc, char** argv) {
  namespace cli = minirt::cli;
  try {
    const int status = cli::dispatch({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) cli::fail("the results could not be written to stdout");
    return status;
  } catch (const cli::Failure& failure) {
    cli::report("error", failure.what());
    return failure.status();
  } catch (const std::bad_alloc&) {
    cli::report("error", "out of memory");
  } catch (const std::exception& exception) {
    cli::report("error", exception.what());
  }
  return cli::kFailed;
}
