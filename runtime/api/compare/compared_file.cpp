#include "api/compare/compared_file.h"

#include <algorithm>

#include "api/internals.h"
#include "ir/dtype.h"
#include "ir/graph.h"
#include "ir/memory.h"
#include "onnx/import.h"

namespace minirt::runtime {
namespace {

/// The output of a node of that type which reads `value` as its data, if all its readers are such.
const ir::Value* passed_through(const ir::Value* value, std::string_view op_type) {
  if (value == nullptr || value->uses().empty() || value->is_graph_output()) return nullptr;
  const ir::Value* result = nullptr;
  for (const ir::Use& use : value->uses()) {
    if (use.node->op_type != op_type || use.node->input(0) != value) return nullptr;
    result = use.node->output();
  }
  return result != nullptr && &result->graph() == &value->graph() ? result : nullptr;
}

minirt::Tensor in_type_of(const TensorInfo& input, const minirt::Tensor& tensor) {
  const bool are_floats = ir::kFloats.contains(input.dtype) && ir::kFloats.contains(tensor.dtype());
  if (!are_floats || input.dtype == tensor.dtype() || tensor.memory() != Memory::Host) return tensor;
  const ir::Tensor& given = Internals::to_ir(tensor);
  return Internals::to_public(ir::Tensor::from_doubles(input.dtype, given.shape(), given.to_doubles()));
}

}  // namespace

ComparedFile::ComparedFile(const std::string& path, const ModelOptions& options, const SessionOptions& session)
    : path_(path), options_(options), session_(session), outputs_(options.outputs) {
  throw_if_failed(guarded(path, [&] {
    const std::shared_ptr<ir::MemoryBudget> budget = ir::make_memory_budget(options.allocator, options.memory_limit);
    const ir::MemoryScope scope(budget);
    const ir::Model model = onnx::import_file(path, {options.external_data_folder});
    model.graph->remove_unused();
    for (const ir::Value* output : model.graph->outputs()) {
      if (options.outputs.empty()) outputs_.push_back(output->name);
    }
    for (const std::string& output : outputs_) tensors_[output];
    std::size_t position = 0;
    for (const ir::Node& node : model.graph->nodes()) {
      ++position;
      for (const ir::Value* value : node.outputs()) {
        // A Constant is a weight, and its name is seldom more than a serial number.
        if (value == nullptr || (!value->is_graph_output() && (value->uses().empty() || node.is("Constant")))) continue;
        Computed& computed = tensors_[value->name] = {node.describe(), position};
        const ir::Value* quantized = passed_through(value, "QuantizeLinear");
        if (const ir::Value* dequantized = passed_through(quantized, "DequantizeLinear")) {
          computed.quantized = quantized->name;
          computed.dequantized = dequantized->name;
        }
      }
    }
  }));
}

std::vector<minirt::Tensor> ComparedFile::run(const std::vector<std::string>& names,
                                              const std::vector<NamedTensor>& inputs, const ComparedFile* other) const {
  // What reads a tensor decides how it may be computed, so the outputs are always there.
  ModelOptions options = options_;
  options.outputs = outputs_;
  std::map<std::string_view, std::size_t> places;
  for (std::size_t place = 0; place < outputs_.size(); ++place) places.emplace(outputs_[place], place);
  for (const std::string& name : names) {
    if (places.emplace(name, options.outputs.size()).second) options.outputs.push_back(name);
  }
  const Result<Model> model = Model::load(path_, options);
  throw_if_failed(model);
  Result<Session> session = Session::create(*model, session_);
  throw_if_failed(session);

  const std::vector<TensorInfo>& infos = model->inputs();
  const auto is_spare = [&](const NamedTensor& given) {
    return std::ranges::find(infos, given.name, &TensorInfo::name) == infos.end() && !tensors_.contains(given.name);
  };
  auto spare = inputs.begin();
  for (const TensorInfo& input : infos) {
    minirt::Tensor tensor;
    if (const auto named = std::ranges::find(inputs, input.name, &NamedTensor::name); named != inputs.end()) {
      tensor = named->tensor;
    } else if (input.has_default || input.is_optional) {
      continue;
    } else if (other != nullptr && other->tensors_.contains(input.name)) {
      tensor = other->run({input.name}, inputs, nullptr).front();
    } else {
      spare = std::find_if(spare, inputs.end(), is_spare);
      if (spare == inputs.end())
        ir::fail(ErrorCode::InvalidArgument, path_, ": input '", input.name, "' was not given");
      tensor = spare++->tensor;
    }
    throw_if_failed(session->set_input(input.name, in_type_of(input, tensor)));
  }
  throw_if_failed(session->run());

  std::vector<minirt::Tensor> values;
  values.reserve(names.size());
  for (const std::string& name : names) values.push_back(session->outputs()[places[name]]);
  return values;
}

}  // namespace minirt::runtime
