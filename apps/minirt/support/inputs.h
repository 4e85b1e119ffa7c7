// From files to a model's inputs.
#pragma once

#include <string>
#include <vector>

#include "minirt/model.hpp"
#include "minirt/session.hpp"
#include "support/options.h"

namespace minirt::cli {

/// One tensor for each of Model::inputs(). One that is not fed is a default-constructed Tensor.
using Feeds = std::vector<Tensor>;

/// Declares the positional arguments `MODEL [FILE | NAME=FILE]...`.
void declare_model_and_inputs(Options& options, std::string& model_path, std::vector<std::string>& input_arguments);

/// Reads arguments of the form FILE or NAME=FILE. A tensor that bears an input's name goes to that input, and the
/// rest fill the other inputs in order, skipping those with a default.
Feeds read_inputs(const Model& model, const std::vector<std::string>& arguments);

/// Converts a tensor of another numeric type, and adds a missing batch dimension of 1, with a note on stderr. Fails
/// rather than change an integer's value.
void adapt_inputs(const Model& model, Feeds& feeds);

/// Fails, listing them, if inputs without a default are not fed.
void require_all_inputs(const Model& model, const Feeds& feeds);

/// Makes up those inputs instead, the same every time. An open dimension becomes 1, with a note on stderr.
void make_up_inputs(const Model& model, Feeds& feeds);

/// Sets every input of the session, and takes back those that are not fed.
void feed(Session& session, const Feeds& feeds);

}  // namespace minirt::cli
