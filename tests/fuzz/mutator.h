// Changes to a valid model that leave it well-formed, and so reach the operators and the optimizer.
#pragma once

#include "ir/model.h"
#include "support/numbers.h"

namespace minirt::fuzz {

/// Makes one random change: to an attribute, a shape, a type, an opset, a constant, an edge or an operator's name.
/// It may throw ir::Failure, after which the model is of no use.
void mutate(ir::Model& model, test::Random& random);

/// Appends the main graph of `donor`, feeding it from `model`'s first output.
void graft(ir::Model& model, const ir::Model& donor);

}  // namespace minirt::fuzz
