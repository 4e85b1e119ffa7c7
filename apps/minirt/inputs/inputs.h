// From files to a model's inputs.
#pragma once

#include <string>
#include <vector>

#include "arguments/options.h"
#include "images/image_flags.h"
#include "inputs/made_up.h"

namespace minirt::cli {

/// The arguments `MODEL [FILE | NAME=FILE]...`, and how pictures among them are read.
struct InputArguments {
  /// The pictures' options have a heading of their own: call it after the command's other declarations.
  void declare(Options& options);

  /// A tensor that bears an input's name goes to that input, and the rest fill the other inputs in order, skipping
  /// those with a default.
  Feeds read(const Inputs& inputs) const { return read(inputs, inputs); }
  /// The same for a part of a model whose inputs were `whole`. Tensors for the others are accepted and left aside; but
  /// if there are no more nameless ones than the part needs, they are all its own.
  Feeds read(const Inputs& part, const Inputs& whole) const;
  /// See attempt_with_made_up().
  Feeds read_or_make_up(const Inputs& inputs, const Attempt& attempt) const;

  /// The arguments of each run of a stream: the next one starts where NAME=FILE names an input again.
  std::vector<InputArguments> split_into_runs(const Inputs& inputs) const;

  std::string model_path;
  std::vector<std::string> files;
  ImageFlags image;
  /// Whether the command has another use for `image` than the inputs.
  bool writes_image = false;
  /// False takes each tensor as it is. Otherwise see adapted().
  bool adapts = true;
};

/// Fails, listing them, if inputs that are needed are not fed.
void require_all_inputs(const Inputs& inputs, const Feeds& feeds);

/// A sequence or an optional, from a file.
Feed read_container(const std::string& path, const TensorInfo& info);

}  // namespace minirt::cli
