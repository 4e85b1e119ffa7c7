// Decides where a node runs and how its operands lie.
#pragma once

#include <vector>

#include "compile/dataflow.h"

namespace minirt::runtime {

/// Gives the outputs of an inferred node: views, constants if it can be computed now, or else the results of a new
/// step. Adds the conversions that it needs.
std::vector<Term> arrange(Dataflow& flow, Application node);

/// Converts a value that a kernel wrote in a wider type than its own, so that it wraps or truncates as it should.
void narrow_to_own_type(Dataflow& flow, Term term, const NodeLabel* label);

}  // namespace minirt::runtime
