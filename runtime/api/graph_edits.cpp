// The edits of a public Graph: each converts its arguments, and leaves the work to the editor.
#include <utility>

#include "api/graph_state.h"
#include "edit/refusal.h"
#include "onnx/metadata.h"

namespace minirt {
namespace {

using edit::Editor;

/// A copy, since the caller's tensor may be borrowed, or written to later.
ir::Tensor to_ir(const Tensor& tensor) {
  if (tensor.dtype() == DType::Undefined) edit::refuse("a constant is given, but holds no tensor");
  const Result<Tensor> copy = tensor.clone();
  throw_if_failed(copy);
  return Internals::to_ir(*copy);
}

edit::Operand to_ir(const Operand& operand) {
  if (const auto* name = std::get_if<std::string>(&operand)) return *name;
  if (const auto* tensor = std::get_if<Tensor>(&operand)) return to_ir(*tensor);
  if (const auto* integer = std::get_if<std::int64_t>(&operand)) return *integer;
  return std::get<double>(operand);
}

ir::Attribute to_ir(const Attribute& attribute) {
  const auto& [name, value] = attribute;
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return {name, *integer};
  if (const auto* real = std::get_if<double>(&value)) return {name, static_cast<float>(*real)};
  if (const auto* text = std::get_if<std::string>(&value)) return {name, *text};
  if (const auto* tensor = std::get_if<Tensor>(&value)) return {name, to_ir(*tensor)};
  if (const auto* integers = std::get_if<std::vector<std::int64_t>>(&value)) return {name, *integers};
  if (const auto* reals = std::get_if<std::vector<float>>(&value)) return {name, *reals};
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) return {name, *texts};
  edit::refuse("attribute '", name, "' has no value");
}

edit::Operation to_ir(const Operation& operation) {
  edit::Operation converted{.op_type = operation.op_type, .domain = operation.domain};
  for (const Operand& input : operation.inputs) converted.inputs.push_back(to_ir(input));
  for (const Attribute& attribute : operation.attributes) converted.attributes.set(to_ir(attribute));
  return converted;
}

ir::Declaration to_ir(const std::vector<Dimension>& shape, DType dtype) {
  ir::Declaration declaration{.type = {dtype, ir::Shape{}}};
  for (const Dimension& dimension : shape) {
    const auto* symbol = std::get_if<std::string>(&dimension);
    const std::int64_t size = symbol != nullptr ? ir::kUnknown : std::get<std::int64_t>(dimension);
    if (size < ir::kUnknown) edit::refuse("a dimension cannot be ", size);
    declaration.type.shape->push_back(size);
    declaration.dimension_names.push_back(symbol != nullptr ? *symbol : "");
  }
  return declaration;
}

}  // namespace

Status Graph::set_inputs(const std::vector<std::string>& tensors) {
  return state_->change([&](Editor& editor) { editor.set_inputs(tensors); });
}

Status Graph::add_input(const std::string& name, const std::vector<Dimension>& shape, DType dtype) {
  return state_->change([&](Editor& editor) { editor.add_input(name, to_ir(shape, dtype)); });
}

Status Graph::set_outputs(const std::vector<std::string>& tensors) {
  return state_->change([&](Editor& editor) { editor.set_outputs(tensors); });
}

Status Graph::set_shape(const std::string& tensor, const std::vector<Dimension>& shape, DType dtype) {
  return state_->change([&](Editor& editor) { editor.set_shape(tensor, to_ir(shape, dtype)); });
}

Status Graph::rename(const std::string& old_name, const std::string& new_name) {
  return state_->change([&](Editor& editor) { editor.rename(old_name, new_name); });
}

Status Graph::set_weight(const std::string& tensor, const Tensor& value) {
  return state_->change([&](Editor& editor) { editor.set_weight(tensor, to_ir(value)); });
}

Status Graph::join(Graph& other, const std::vector<Connection>& connections) {
  ir::Model guest;
  Status copied = other.state_->change([&](Editor& editor) {
    editor.finished();
    guest = editor.current().clone();
  });
  if (!copied) return copied;
  return state_->change([&](Editor& editor) {
    edit::Names outputs;
    edit::Names inputs;
    for (const auto& [output, input] : connections) {
      outputs.push_back(output);
      inputs.push_back(input);
    }
    guest.carried = onnx::metadata_missing_from(editor.current(), guest);
    editor.join(std::move(guest), outputs, inputs);
  });
}

Result<std::string> Graph::insert(const std::string& tensor, const Operation& operation) {
  return state_->run([&](Editor& editor) { return editor.insert(tensor, to_ir(operation)); });
}

Status Graph::replace(const std::vector<std::string>& inputs, const std::vector<std::string>& outputs,
                      const Operation& operation) {
  return state_->change([&](Editor& editor) { editor.replace(inputs, outputs, to_ir(operation)); });
}

Status Graph::add_node(const Operation& operation, const std::vector<std::string>& outputs) {
  return state_->change([&](Editor& editor) { editor.add_node(to_ir(operation), outputs); });
}

Status Graph::remove(const std::string& node) {
  return state_->change([&](Editor& editor) { editor.remove(node); });
}

Status Graph::retype(const std::string& node, const Operation& operation) {
  return state_->change([&](Editor& editor) { editor.retype(node, to_ir(operation)); });
}

Status Graph::set_node_input(const std::string& node, std::size_t index, const Operand& input) {
  return state_->change([&](Editor& editor) { editor.set_node_input(node, index, to_ir(input)); });
}

Status Graph::set_attribute(const std::string& node, const Attribute& attribute) {
  return state_->change([&](Editor& editor) { editor.set_attribute(node, to_ir(attribute)); });
}

Status Graph::remove_attribute(const std::string& node, const std::string& attribute) {
  return state_->change([&](Editor& editor) { editor.remove_attribute(node, attribute); });
}

Status Graph::finish_edits() {
  return state_->change([](Editor& editor) { editor.finish(); });
}

}  // namespace minirt
