// The options of every command that loads a model to run it.
#pragma once

#include "arguments/options.h"
#include "minirt/model.hpp"
#include "sessions/running.h"

namespace minirt::cli {

struct RuntimeFlags {
  /// Declares all of them, under a heading of their own: call it after the command's other declarations.
  void declare(Options& options);
  /// Declares only --plugin and --allow-newer-opset, for a command that runs nothing.
  void declare_operator_flags(Options& options);

  ModelOptions model;
  /// What `model` points to.
  std::string cache_folder;
  SessionRecipe session;
  bool verbose = false;
};

}  // namespace minirt::cli
