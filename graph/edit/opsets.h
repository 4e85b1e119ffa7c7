// Finds the opsets at which two models can become one.
#pragma once

#include <vector>

#include "ir/model.h"

namespace minirt::edit {

/// For each domain that both models import at unequal versions, the highest between those at which every node means
/// what it does now. Fails if there is none, naming a node of each model. Neither is changed in the end.
std::vector<ir::OpsetImport> common_opsets(ir::Model& host, ir::Model& guest);

/// Puts the model, with its functions, at one of the common_opsets().
void move_to_opset(ir::Model& model, const ir::OpsetImport& opset);

/// A node that was inlined has its function's opset, but a file has one for the whole graph. Fails if a standard node
/// cannot stand at the model's.
void require_one_opset(ir::Model& model);

}  // namespace minirt::edit
