// From feeds to a Session, and from its run to results.
#pragma once

#include <string>
#include <vector>

#include "minirt/session.hpp"
#include "sessions/feeds.h"

namespace minirt::cli {

/// How a command's Sessions are set up.
struct SessionRecipe {
  /// `declared`, with those marked that an output is carried into.
  Inputs inputs_of(const Model& model, const std::vector<TensorInfo>& declared) const;
  Inputs inputs_of(const Model& model) const { return inputs_of(model, model.inputs()); }

  Session open(const Model& model) const;
  /// A Session that has been fed, and has run once.
  Session run_once(const Model& model, const Feeds& feeds) const;

  SessionOptions options;
  /// "OUTPUT=INPUT"
  std::vector<std::string> carries;
};

/// Sets the inputs that `feeds` has a value for. The others keep theirs.
void feed(Session& session, const Feeds& feeds);

/// What the last run gave for an output.
Feed result_of(const Session& session, std::size_t output);

/// The results of the last run, with their names. A sequence gives NAME.0, NAME.1 and so on.
std::vector<NamedTensor> named_outputs(const Session& session);

}  // namespace minirt::cli
