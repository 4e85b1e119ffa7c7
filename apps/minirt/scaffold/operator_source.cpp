// Writes the source file of a missing operator from the nodes that use it.
#include <algorithm>
#include <array>
#include <optional>

#include "scaffold/missing_operator.h"
#include "scaffold/source_text.h"
#include "tensors/tensors.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

using Lines = std::vector<std::string>;
using Operands = std::vector<GraphTensor> NodeInfo::*;

struct TypeSpelling {
  DType dtype;
  const char* enumerator;
  const char* element;
};

constexpr std::array<TypeSpelling, 13> kTypes{{
    {DType::Float32, "Float32", "float"},
    {DType::Float64, "Float64", "double"},
    {DType::Float16, "Float16", "minirt::Float16"},
    {DType::BFloat16, "BFloat16", "minirt::BFloat16"},
    {DType::Bool, "Bool", "bool"},
    {DType::Int8, "Int8", "std::int8_t"},
    {DType::Int16, "Int16", "std::int16_t"},
    {DType::Int32, "Int32", "std::int32_t"},
    {DType::Int64, "Int64", "std::int64_t"},
    {DType::UInt8, "UInt8", "std::uint8_t"},
    {DType::UInt16, "UInt16", "std::uint16_t"},
    {DType::UInt32, "UInt32", "std::uint32_t"},
    {DType::UInt64, "UInt64", "std::uint64_t"},
}};

/// Null for a type that is not known, or not supported.
const TypeSpelling* spelling_of(DType dtype) {
  const auto* found = std::ranges::find(kTypes, dtype, &TypeSpelling::dtype);
  return found != kTypes.end() ? found : nullptr;
}

/// One input or output, over all nodes of the operator.
struct Slot {
  /// The first node's that has it.
  GraphTensor example;
  /// Null unless the nodes agree on it.
  const TypeSpelling* type = nullptr;
  bool always_present = true;
};

std::vector<Slot> slots_of(const MissingOperator& missing, Operands operands) {
  std::size_t count = 0;
  for (const NodeInfo& node : missing.nodes) count = std::max(count, (node.*operands).size());
  std::vector<Slot> slots(count);
  for (std::size_t i = 0; i < count; ++i) {
    Slot& slot = slots[i];
    for (const NodeInfo& node : missing.nodes) {
      if (i >= (node.*operands).size() || (node.*operands)[i].name.empty()) {
        slot.always_present = false;
      } else if (slot.example.name.empty()) {
        slot.example = (node.*operands)[i];
        slot.type = spelling_of(slot.example.dtype);
      } else if ((node.*operands)[i].dtype != slot.example.dtype) {
        slot.type = nullptr;
      }
    }
  }
  return slots;
}

/// The arguments of Definition::inputs() or outputs().
std::string count_arguments(const std::vector<Slot>& slots) {
  const std::size_t least = std::ranges::find(slots, false, &Slot::always_present) - slots.begin();
  return least == slots.size() ? format("%zu", least) : format("%zu, %zu", least, slots.size());
}

std::string describe_slot(const char* role, std::size_t index, const Slot& slot) {
  const GraphTensor& tensor = slot.example;
  if (tensor.name.empty()) return format("%s %zu is omitted", role, index);
  return format("%s %zu ", role, index) + string_literal(tensor.name) + ": " +
         (tensor.dtype == DType::Undefined ? "of unknown type" : format_type(tensor)) +
         (tensor.initializer ? ", constant" : "") + (slot.always_present ? "" : ", optional");
}

std::string pointer_declaration(const std::string& role, std::size_t index, const Slot& slot, const std::string& name) {
  const std::string element = slot.type != nullptr ? slot.type->element : "void";
  std::string value = format("node.%s(%zu).", role.c_str(), index);
  value += slot.type != nullptr ? "data<" + element + ">()" : "raw_data()";
  if (!slot.always_present) value = format("node.has_%s(%zu) ? %s : nullptr", role.c_str(), index, value.c_str());
  return format("[[maybe_unused]] %s%s* %s = %s;", role == "input" ? "const " : "", element.c_str(), name.c_str(),
                value.c_str());
}

/// How an attribute is kept and read.
struct Member {
  std::string type;
  std::string getter;
  /// For nodes that lack it. Lists need none.
  std::string fallback;
  std::string after_getter;
  std::string example;
};

/// An empty type means that a custom operator is not shown this kind.
Member member_for(const AttributeValue& value) {
  if (const auto* number = std::get_if<std::int64_t>(&value))
    return {"std::int64_t", "int", ", 0", "", std::to_string(*number)};
  if (const auto* number = std::get_if<double>(&value)) return {"float", "float", ", 0.0F", "", format("%g", *number)};
  if (const auto* text = std::get_if<std::string>(&value)) {
    return {"std::string", "string", ", \"\"", "", text->size() <= 60 ? string_literal(*text) : ""};
  }
  if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value)) {
    return {"std::vector<std::int64_t>", "ints", "", "", counted(list->size(), "value")};
  }
  if (const auto* list = std::get_if<std::vector<float>>(&value)) {
    return {"std::vector<float>", "floats", "", "", counted(list->size(), "value")};
  }
  if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
    return {"std::vector<std::string>", "strings", "", "", counted(list->size(), "value")};
  }
  const auto* tensor = std::get_if<Tensor>(&value);
  if (tensor == nullptr || spelling_of(tensor->dtype()) == nullptr) return {};
  const std::string element = spelling_of(tensor->dtype())->element;
  return {"std::vector<" + element + ">", "tensor", "", ".to_vector<" + element + ">()", format_type(*tensor)};
}

struct AttributeUse {
  std::string name;
  Member member;
  std::size_t nodes = 0;
};

std::vector<AttributeUse> attributes_of(const MissingOperator& missing) {
  std::vector<AttributeUse> uses;
  for (const NodeInfo& node : missing.nodes) {
    for (const Attribute& attribute : node.attributes) {
      const Member member = member_for(attribute.value);
      auto use = std::ranges::find(uses, attribute.name, &AttributeUse::name);
      if (use == uses.end()) use = uses.insert(use, {attribute.name, member});
      // JSON writes some floats as integers, and a float's getter reads both.
      if (use->member.getter.starts_with("int") && member.getter.starts_with("float")) use->member = member;
      ++use->nodes;
    }
  }
  return uses;
}

bool is_fixed(const GraphTensor& tensor) {
  return tensor.shape && std::ranges::none_of(*tensor.shape, [](std::int64_t dim) { return dim < 0; });
}

std::string indented(const Lines& lines, const std::string& indent) {
  std::string text;
  for (const std::string& line : lines) text.append(indent).append(line).append("\n");
  return text;
}

class SourceWriter {
 public:
  explicit SourceWriter(const MissingOperator& missing)
      : missing_(missing),
        class_name_(camel_case(missing.identifier) + "Op"),
        inputs_(slots_of(missing, &NodeInfo::inputs)),
        outputs_(slots_of(missing, &NodeInfo::outputs)) {
    std::set<std::string> names;
    for (const AttributeUse& use : attributes_of(missing)) add_attribute(use, names);
  }

  std::string source() const {
    std::string text =
        indented(heading(), "// ") + "#include <minirt/plugin.hpp>\n\nnamespace mp = minirt::plugin;\n\n";
    text += "namespace {\n\nclass " + class_name_ + " {\n public:\n";
    text += "  // node.constant(i) gives an input that is constant in the model.\n";
    text += method("explicit " + class_name_, "CreateContext", "", reads_) + "\n";
    text += method("void infer_types", "TypeContext", " const", type_rule()) + "\n";
    text +=
        "  // To read the elements of input i here, add .reads_value(i) to the definition below. A size that only\n";
    text += "  // the run can tell is mp::kOpenSize.\n";
    text += method("void infer_shapes", "ShapeContext", " const", shape_rule()) + "\n";
    text += "  // Tensors are dense and in row-major order. node.input(i).dim(axis) gives their sizes.\n";
    text += method("void run", "RunContext", " const", body());
    if (!members_.empty()) text += "\n private:\n" + indented(members_, "  ");
    text += "};\n\n}  // namespace\n\nmp::Definition define_" + missing_.identifier + "() {\n";
    text += "  return mp::define<" + class_name_ + ">(" + string_literal(missing_.domain) + ", " +
            string_literal(missing_.name) + ")";
    return text + ".inputs(" + count_arguments(inputs_) + ").outputs(" + count_arguments(outputs_) + ");\n}\n";
  }

 private:
  static std::string method(const std::string& name, const std::string& context, const std::string& qualifier,
                            const Lines& lines) {
    const bool uses_node = std::ranges::any_of(lines, [](const std::string& line) { return !line.starts_with("//"); });
    return "  " + name + "(const mp::" + context + (uses_node ? "& node)" : "& /*node*/)") + qualifier + " {" +
           (lines.empty() ? "" : "\n" + indented(lines, "    ") + "  ") + "}\n";
  }

  void add_attribute(const AttributeUse& use, std::set<std::string>& names) {
    const Member& member = use.member;
    const std::string key = string_literal(use.name);
    if (member.type.empty()) {
      reads_.push_back("// The attribute " + key + " is of a kind that this file does not read.");
      return;
    }
    const std::string name = claim_name(snake_case(use.name, "attribute"), names) + "_";
    const bool optional = use.nodes < missing_.nodes.size();
    const std::string guard = optional && member.getter == "tensor" ? "if (node.has_attribute(" + key + ")) " : "";
    reads_.push_back(guard + name + " = node.get_" + member.getter + "(" + key + (optional ? member.fallback : "") +
                     ")" + member.after_getter + ";");
    members_.push_back(member.type + " " + name + ";" +
                       (member.example.empty() ? "" : "  // In the model: " + member.example));
  }

  Lines heading() const {
    const NodeInfo& first = missing_.nodes.front();
    Lines lines{"The operator " + string_literal(missing_.title) + ", which the model uses in " +
                counted(missing_.nodes.size(), "node") +
                (first.name.empty() ? ":" : ", first in " + string_literal(first.name) + ":")};
    for (std::size_t i = 0; i < inputs_.size(); ++i) lines.push_back("  " + describe_slot("input", i, inputs_[i]));
    for (std::size_t i = 0; i < outputs_.size(); ++i) lines.push_back("  " + describe_slot("output", i, outputs_[i]));
    return lines;
  }

  std::string not_written(const std::string& what, const std::string& method_name) const {
    const std::string place = " is not written yet: see " + method_name + "() in " + missing_.identifier + ".cpp";
    return "node.fail(" + string_literal(what + place) + ");";
  }

  Lines type_rule() const {
    Lines lines;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const TypeSpelling* type = outputs_[i].type;
      if (type == nullptr && !inputs_.empty()) {
        lines.push_back(
            format("node.set_output_type(%zu, node.input(0).dtype());  // A guess: the model does not say.", i));
      } else {
        lines.push_back(
            format("node.set_output_type(%zu, minirt::DType::%s);", i, type != nullptr ? type->enumerator : "Float32"));
      }
    }
    return lines;
  }

  /// An expression for the size that an input declares under this name, if one does.
  std::optional<std::string> size_named(const std::string& name) const {
    for (std::size_t i = 0; i < inputs_.size() && !name.empty(); ++i) {
      const std::vector<std::string>& names = inputs_[i].example.dimension_names;
      const auto found = std::ranges::find(names, name);
      if (found != names.end()) return format("node.input(%zu).dim(%td)", i, found - names.begin());
    }
    return std::nullopt;
  }

  /// The declared sizes of an output as expressions, if each is a number or one of the inputs' sizes.
  std::optional<std::string> declared_sizes(const GraphTensor& output) const {
    if (!output.shape) return std::nullopt;
    Lines sizes;
    for (const std::int64_t dim : *output.shape) {
      const std::string name = sizes.size() < output.dimension_names.size() ? output.dimension_names[sizes.size()] : "";
      const std::optional<std::string> size = dim >= 0 ? std::to_string(dim) : size_named(name);
      if (!size) return std::nullopt;
      sizes.push_back(*size);
    }
    return join(sizes, ", ");
  }

  /// What the model declares is a hint that may be stale, so each line says where it comes from.
  Lines shape_rule() const {
    const GraphTensor first = inputs_.empty() ? GraphTensor() : inputs_[0].example;
    Lines lines;
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const GraphTensor& output = outputs_[i].example;
      const bool same_rank = !output.shape || !first.shape || output.shape->size() == first.shape->size();
      // A fixed output of an open input is mostly just the shape that the exporter saw.
      const bool differs = !same_rank || ((is_fixed(first) || !is_fixed(output)) && output.shape != first.shape);
      const std::optional<std::string> sizes = declared_sizes(output);
      if (sizes && missing_.nodes.size() == 1 && (differs || inputs_.empty())) {
        lines.push_back(format("node.set_output_shape(%zu, {%s});  // As the model declares it.", i, sizes->c_str()));
      } else if (same_rank && !inputs_.empty()) {
        lines.push_back(format("node.set_output_shape(%zu, node.input(0).shape());  // A guess: check it.", i));
      } else {
        lines.push_back(format("// node.set_output_shape(%zu, {node.input(0).dim(0), ...});", i));
        lines.push_back(not_written("the shape rule of " + missing_.title, "infer_shapes"));
      }
    }
    return lines;
  }

  Lines body() const {
    std::set<std::string> names;
    Lines lines;
    const auto declare = [&](const std::string& role, const std::string& prefix, const std::vector<Slot>& slots) {
      for (std::size_t i = 0; i < slots.size(); ++i) {
        const std::string name = claim_name(prefix + snake_case(slots[i].example.name, role), names);
        lines.push_back(pointer_declaration(role, i, slots[i], name));
      }
    };
    declare("input", "in_", inputs_);
    declare("output", "out_", outputs_);
    lines.push_back(not_written(missing_.title, "run"));
    return lines;
  }

  const MissingOperator& missing_;
  std::string class_name_;
  std::vector<Slot> inputs_;
  std::vector<Slot> outputs_;
  Lines reads_;
  Lines members_;
};

}  // namespace

std::string operator_source(const MissingOperator& missing) { return SourceWriter(missing).source(); }

}  // namespace minirt::cli
