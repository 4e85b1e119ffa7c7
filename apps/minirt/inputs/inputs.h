// From files to a model's inputs.
#pragma once

#include <string>
#include <vector>

#include "arguments/options.h"
#include "images/image_flags.h"
#include "inputs/made_up.h"
#include "minirt/model.hpp"
#include "minirt/session.hpp"

namespace minirt::cli {

/// The arguments `MODEL [FILE | NAME=FILE]...`, and how pictures among them are read.
struct InputArguments {
  /// The pictures' options have a heading of their own: call it after the command's other declarations.
  void declare(Options& options);

  /// A tensor that bears an input's name goes to that input, and the rest fill the other inputs in order, skipping
  /// those with a default.
  Feeds read(const Model& model) const;
  /// The same for a part of a model whose inputs were `whole`. Tensors for the others are accepted and left aside; but
  /// if there are no more nameless ones than the part needs, they are all its own.
  Feeds read(const Model& part, const std::vector<TensorInfo>& whole) const;
  /// See attempt_with_made_up().
  Feeds read_or_make_up(const Model& model, const Attempt& attempt) const;

  std::string model_path;
  std::vector<std::string> files;
  ImageFlags image;
  /// Whether the command has another use for `image` than the inputs.
  bool writes_image = false;
  /// False takes each tensor as it is. Otherwise see adapted().
  bool adapts = true;
};

/// Fails, listing them, if inputs without a default are not fed.
void require_all_inputs(const Model& model, const Feeds& feeds);

/// A Session that has been fed, and has run once.
Session run_once(const Model& model, const SessionOptions& options, const Feeds& feeds);

/// The results of the last run, with their names.
std::vector<NamedTensor> named_outputs(const Session& session);

/// Sets every input of the session, and takes back those that are not fed.
void feed(Session& session, const Feeds& feeds);

}  // namespace minirt::cli
