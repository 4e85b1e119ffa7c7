// A command of the command line. A new one is a file in commands/ and a row in commands.inc.
#pragma once

#include <memory>

#include "arguments/options.h"
#include "terminal/failure.h"

namespace minirt::cli {

class Command {
 public:
  virtual ~Command() = default;

  /// Ties the command's members to its arguments, and gives at least one example.
  virtual void declare(Options& options) = 0;

  /// Returns the exit status, or throws a Failure. Results go to stdout, and messages to stderr.
  virtual int run() = 0;
};

#define MINIRT_COMMAND(name, factory, summary) std::unique_ptr<Command> factory();
#include "commands.inc"
#undef MINIRT_COMMAND

}  // namespace minirt::cli
