#include "api/load/interface.h"

#include <algorithm>
#include <map>

#include "compile/semantics.h"
#include "core/reduced_build.h"
#include "ir/failure.h"
#include "sizes/resizer.h"

namespace minirt::runtime {
namespace {

using ir::fail;

ir::Value& input_for(const ir::Graph& graph, const NamedShape& wanted) {
  const auto input = std::ranges::find(graph.inputs(), wanted.name, &ir::Value::name);
  if (input == graph.inputs().end()) fail(ErrorCode::InvalidArgument, "there is no input '", wanted.name, "'");
  if (std::ranges::any_of(wanted.shape, [](std::int64_t dim) { return dim < ir::kUnknown; })) {
    fail(ErrorCode::InvalidArgument, "input '", wanted.name, "' cannot have the shape ", wanted.shape);
  }
  return **input;
}

/// A reduced build lacks the means to tell which sizes are hard-coded, so it refuses every node that could hide one.
void refuse_listed_sizes(const ir::Graph& graph) {
  constexpr std::string_view kSuspects =
      " Reshape Resize Slice Squeeze Gather GatherElements GatherND Scatter ScatterElements ScatterND RoiAlign "
      "MaxUnpool AffineGrid CenterCropPad If Loop Scan ";
  for (const ir::Node& node : graph.nodes()) {
    if (kSuspects.find(ir::text(" ", node.op_type, " ")) == std::string_view::npos) continue;
    fail(ErrorCode::Unsupported, node.describe(),
         " may hold an input's old size, which a reduced build cannot rewrite; use `minirt edit --shape`");
  }
}

void select_outputs(ir::Graph& graph, const std::vector<std::string>& names) {
  std::map<std::string_view, ir::Value*> values;
  for (ir::Value& value : graph.values()) values.emplace(value.name, &value);
  std::vector<ir::Value*> outputs;
  for (const std::string& name : names) {
    const auto found = values.find(name);
    if (found == values.end()) fail(ErrorCode::InvalidArgument, "there is no tensor '", name, "'");
    outputs.push_back(found->second);
  }
  graph.set_outputs(std::move(outputs));
  graph.remove_unused();
}

void apply_options(ir::Graph& graph, const ModelOptions& options) {
  for (const NamedShape& wanted : options.input_shapes) input_for(graph, wanted).type.shape = ir::Shape(wanted.shape);
  if (!options.outputs.empty()) select_outputs(graph, options.outputs);
}

void apply_with_new_sizes(ir::Model& model, const ModelOptions& options, const Registry& registry) {
  const RegistrySemantics semantics(registry, options.isa);
  sizes::Resizer resizer(model, semantics);
  sizes::FormerShapes former;
  for (const ir::Value* input : model.graph->inputs()) {
    if (input->type.shape && !input->initializer) former[input] = *input->type.shape;
  }
  apply_options(*model.graph, options);
  resizer.follow(former);
}

void require_computable(std::string_view role, const ir::Value& value, const ir::ValueType& type) {
  if (type.kind != ir::ValueKind::Other && (type.dtype == DType::Undefined || dtype_size(type.dtype) != 0)) return;
  fail(ErrorCode::Unsupported, role, " '", value.name, "' is of type ", ir::describe(type), ", which is not supported");
}

TensorInfo describe(const ir::Value& value) {
  TensorInfo info{value.name, value.type.dtype};
  const ir::ValueType& type = info.dtype == DType::Undefined && value.declared ? value.declared->type : value.type;
  info.dtype = type.dtype;
  describe_kind(type.kind, info);
  if (!value.type.shape) return info;
  info.shape.emplace(value.type.shape->begin(), value.type.shape->end());
  const bool named = value.declared && value.declared->dimension_names.size() == info.shape->size();
  for (std::size_t axis = 0; axis < info.shape->size(); ++axis) {
    const bool open = (*info.shape)[axis] == ir::kUnknown;
    info.dimension_names.push_back(named && open ? value.declared->dimension_names[axis] : "");
  }
  return info;
}

}  // namespace

void adapt_interface(ir::Model& model, const ModelOptions& options, const Registry& registry) {
  ir::Graph& graph = *model.graph;
  const bool is_resized = std::ranges::any_of(options.input_shapes, [&](const NamedShape& wanted) {
    const std::optional<ir::Shape>& former = input_for(graph, wanted).type.shape;
    return former && sizes::changes_fixed_size(*former, ir::Shape(wanted.shape));
  });
  if (is_resized && !is_reduced_build()) {
    apply_with_new_sizes(model, options, registry);
  } else {
    apply_options(graph, options);
    if (is_resized) refuse_listed_sizes(graph);
  }
  for (const ir::Value* input : graph.inputs()) require_computable("input", *input, input->type);
}

void describe_kind(ir::ValueKind kind, TensorInfo& info) {
  info.is_sequence = kind == ir::ValueKind::Sequence || kind == ir::ValueKind::OptionalSequence;
  info.is_optional = kind == ir::ValueKind::OptionalTensor || kind == ir::ValueKind::OptionalSequence;
}

std::vector<TensorInfo> describe_inputs(const ir::Graph& graph) {
  std::vector<TensorInfo> infos;
  for (const ir::Value* input : graph.inputs()) {
    infos.push_back(describe(*input));
    infos.back().has_default = input->initializer.has_value();
  }
  return infos;
}

std::vector<TensorInfo> describe_outputs(const ir::Graph& graph) {
  std::vector<TensorInfo> infos;
  for (const ir::Value* output : graph.outputs()) {
    require_computable("output", *output, output->type);
    infos.push_back(describe(*output));
  }
  return infos;
}

std::size_t index_of(const std::vector<TensorInfo>& infos, std::string_view name, std::string_view role) {
  const auto found = std::ranges::find(infos, name, &TensorInfo::name);
  if (found != infos.end()) return found - infos.begin();
  std::string known;
  for (const TensorInfo& info : infos) {
    if (!info.has_default) known += ir::text(known.empty() ? "'" : ", '", info.name, "'");
  }
  fail(ErrorCode::InvalidArgument, "there is no ", role, " '", name, "'; the model has ",
       known.empty() ? "none" : known);
}

void check_input(const TensorInfo& input, const ir::Tensor& tensor) {
  const ir::ValueType wanted{input.dtype, input.shape ? std::optional(ir::Shape(*input.shape)) : std::nullopt};
  const bool type_fits = wanted.dtype == DType::Undefined || wanted.dtype == tensor.dtype();
  if (type_fits && (!wanted.shape || ir::may_equal(*wanted.shape, tensor.shape()))) return;
  fail(ErrorCode::InvalidArgument, "input '", input.name, "' must be ", ir::describe(wanted, input.dimension_names),
       ", but is ", tensor.dtype(), tensor.shape());
}

void check_element(const TensorInfo& input, const minirt::Tensor& tensor) {
  if (tensor.dtype() == input.dtype && tensor.memory() == Memory::Host) return;
  fail(ErrorCode::InvalidArgument, "the tensors of input '", input.name, "' must be ", input.dtype,
       " and in host memory, but one is ", tensor.dtype(), tensor.memory() == Memory::Host ? "" : " on the device");
}

}  // namespace minirt::runtime
