// Decides where a node runs and how its operands lie.
#pragma once

#include "compile/dataflow.h"

namespace minirt::runtime {

/// Sets the results of an inferred node: views, or the outputs of a new step. Adds the conversions that it needs.
void arrange(Dataflow& flow, Application& node);

/// Gives the results their new sizes. False if the operator now wishes for something else.
bool arrange_again(Dataflow& flow, Application& node);

/// Converts a value that a kernel wrote in a wider type than its own, so that it wraps or truncates as it should.
void narrow_to_own_type(Dataflow& flow, Term term, const NodeLabel* label);

}  // namespace minirt::runtime
