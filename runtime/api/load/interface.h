// A model's inputs and outputs: what the options change about them, and how the API describes them.
#pragma once

#include <vector>

#include "ir/model.h"
#include "minirt/model.hpp"
#include "ops/registry.h"

namespace minirt::runtime {

/// Applies ModelOptions::input_shapes and ModelOptions::outputs, and refuses inputs that no Tensor can feed.
void adapt_interface(ir::Model& model, const ModelOptions& options, const Registry& registry);

/// Sets TensorInfo::is_sequence and is_optional.
void describe_kind(ir::ValueKind kind, TensorInfo& info);
std::vector<TensorInfo> describe_inputs(const ir::Graph& graph);

/// From the inferred types, and from the declared ones only where inference found nothing.
std::vector<TensorInfo> describe_outputs(const ir::Graph& graph);

/// The place of the input or output of that name. Fails, listing those that there are, if there is none.
std::size_t index_of(const std::vector<TensorInfo>& infos, std::string_view name, std::string_view role);

/// Fails with InvalidArgument unless `tensor` can be fed to `input`.
void check_input(const TensorInfo& input, const ir::Tensor& tensor);
/// The same for one of a sequence's tensors.
void check_element(const TensorInfo& input, const minirt::Tensor& tensor);

}  // namespace minirt::runtime
