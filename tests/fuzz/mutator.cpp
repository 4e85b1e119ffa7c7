#include "fuzz/mutator.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "ir/copier.h"
#include "ops/registry.h"

namespace minirt::fuzz {
namespace {

using ir::AttributeKind;
using std::int64_t;

constexpr int64_t kExtremeIntegers[] = {INT64_MIN, INT64_MIN + 1, INT32_MIN,        -65536,           255,
                                        4097,      65536,         INT32_MAX,        int64_t{1} << 32, int64_t{1} << 40,
                                        1 << 24,   INT64_MAX - 1, int64_t{1} << 62, INT64_MAX};

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kReals[] = {
    0,    -1,   0.5F,  1,      2,         3,          1e-3F, 1e-40F,
    1e4F, 3e9F, 1e19F, -1e30F, kInfinity, -kInfinity, 3e38F, std::numeric_limits<float>::quiet_NaN()};

constexpr DType kTypes[] = {DType::Float32, DType::Float64, DType::Float16, DType::BFloat16, DType::Bool,
                            DType::Int8,    DType::Int16,   DType::Int32,   DType::Int64,    DType::UInt8,
                            DType::UInt16,  DType::UInt32,  DType::UInt64,  DType::Int4,     DType::UInt4,
                            DType::Int2,    DType::UInt2};

/// What the node's operator says when it is created, or "" if it accepts the node.
std::string complaint_about(const ir::Node& node) {
  try {
    runtime::Registry().without_private_operators().create(node);
    return {};
  } catch (const ir::Failure& failure) {
    return failure.what();
  }
}

/// The attributes that the node's operator asks for, up to the first that it refuses.
std::vector<std::string> attributes_read_of(const ir::Node& node) {
  const ir::AttributeLookups lookups(node.attributes);
  complaint_about(node);
  return lookups.names();
}

/// Those in single quotes.
std::vector<std::string> quoted_words(std::string_view message) {
  std::vector<std::string> words;
  bool is_inside = false;
  for (const char letter : message) {
    if (letter == '\'') {
      is_inside = !is_inside;
      if (is_inside) words.emplace_back();
    } else if (is_inside) {
      words.back() += letter;
    }
  }
  return words;
}

class Mutator {
 public:
  Mutator(ir::Model& model, test::Random& random) : model_(model), random_(random) { gather(*model.graph); }

  void mutate() {
    using Change = void (Mutator::*)();
    static constexpr Change kChanges[] = {
        &Mutator::change_attribute, &Mutator::change_attribute, &Mutator::add_attribute,  &Mutator::change_shape,
        &Mutator::change_length,    &Mutator::change_length,    &Mutator::change_element, &Mutator::change_element,
        &Mutator::change_type,      &Mutator::change_opset,     &Mutator::change_role,    &Mutator::change_edge,
        &Mutator::change_outputs,   &Mutator::change_operator,  &Mutator::insert_node};
    if (!nodes_.empty() && !sources_.empty()) (this->*pick(kChanges))();
  }

 private:
  void gather(ir::Graph& graph) {
    for (ir::Value& value : graph.values()) {
      if (value.producer() == nullptr && dtype_size(value.type.dtype) != 0) sources_.push_back(&value);
    }
    for (ir::Node& node : graph.nodes()) {
      nodes_.push_back(&node);
      for (const ir::Subgraph& subgraph : node.subgraphs()) gather(*subgraph.graph);
    }
  }

  int64_t below(int64_t count) { return random_.integer(0, count - 1); }

  template <typename List>
  auto pick(List& list) -> decltype(*std::begin(list)) {
    return *std::next(std::begin(list), below(std::ssize(list)));
  }

  int64_t integer() { return random_.chance(0.3F) ? pick(kExtremeIntegers) : random_.integer(-3, 8); }
  int64_t length() { return random_.chance(0.2F) ? 0 : random_.integer(1, random_.chance(0.7F) ? 4 : 70); }

  /// Changes, adds or drops an element.
  template <typename T>
  void change_list(std::vector<T>& list, const T& element, bool may_resize) {
    if (may_resize && (list.empty() || random_.chance(0.15F))) return list.push_back(element);
    if (may_resize && random_.chance(0.15F)) return list.pop_back();
    pick(list) = element;
  }

  void change_attribute() {
    ir::Node& node = *pick(nodes_);
    ir::Attributes& attributes = node.attributes;
    if (attributes.empty()) return add_attribute();
    ir::Attribute attribute = attributes.begin()[below(attributes.end() - attributes.begin())];
    const AttributeKind kind = attribute.kind;
    if (random_.chance(0.1F)) return attributes.erase(attribute.name);
    if (kind == AttributeKind::Int || kind == AttributeKind::Ints) {
      change_list(attribute.ints, integer(), kind == AttributeKind::Ints);
    } else if (kind == AttributeKind::Float || kind == AttributeKind::Floats) {
      change_list(attribute.floats, pick(kReals), kind == AttributeKind::Floats);
    } else if (kind == AttributeKind::String || kind == AttributeKind::Strings) {
      change_list(attribute.strings, word_for(node, attribute), kind == AttributeKind::Strings);
    } else if (kind == AttributeKind::Tensor) {
      attribute.tensors[0] = with_changed_element(attribute.tensors[0]);
    }
    attributes.set(std::move(attribute));
  }

  /// One of the words that the operator offers when it is given a wrong one. That leaves the node with the wrong one.
  std::string word_for(ir::Node& node, ir::Attribute attribute) {
    std::ranges::fill(attribute.strings, "?");
    node.attributes.set(std::move(attribute));
    const std::vector<std::string> words = quoted_words(complaint_about(node));
    return words.empty() ? "" : pick(words);
  }

  /// Sets an attribute, of the kind that the operator wants as far as its complaints tell.
  void set_attribute(ir::Node& node, const std::string& name) {
    const auto is_accepted = [&](ir::Attribute attribute, std::string_view wrong_kind) {
      node.attributes.set(std::move(attribute));
      return complaint_about(node).find(wrong_kind) == std::string::npos;
    };
    const std::string wrong_kind = ir::text("attribute '", name, "' must be ");
    std::vector<int64_t> list(random_.chance(0.5F) ? 2 : below(7), random_.integer(1, 3));
    change_list(list, integer(), true);
    if (is_accepted({name, pick(kReals)}, wrong_kind)) return;
    if (list.size() > 1 && is_accepted({name, list}, wrong_kind)) return;
    if (is_accepted({name, random_.chance(0.5F) ? 1 : integer()}, wrong_kind)) return;
    node.attributes.set({name, word_for(node, {name, "?"})});
  }

  void add_attribute() {
    ir::Node& node = *pick(nodes_);
    const std::vector<std::string> names = attributes_read_of(node);
    if (!names.empty()) set_attribute(node, pick(names));
  }

  /// Repeats or drops elements to fill the shape.
  static ir::Tensor refilled(const ir::Tensor& tensor, DType dtype, const ir::Shape& shape) {
    ir::Tensor result(dtype, shape);
    const ir::Tensor seed = tensor.size() == 0 ? ir::Tensor::scalar(dtype, 1)
                            : dtype == tensor.dtype()
                                ? tensor
                                : ir::Tensor::from_doubles(dtype, tensor.shape(), tensor.to_doubles());
    for (std::size_t at = 0; at < result.size_in_bytes(); at += seed.size_in_bytes()) {
      std::memcpy(result.bytes() + at, seed.bytes(), std::min(seed.size_in_bytes(), result.size_in_bytes() - at));
    }
    return result;
  }

  ir::Tensor with_changed_element(const ir::Tensor& tensor) {
    ir::Tensor result = refilled(tensor, tensor.dtype(), tensor.shape());
    if (result.size() == 0) return result;
    const ir::Tensor element = ir::kFloats.contains(tensor.dtype())
                                   ? ir::Tensor::scalar(tensor.dtype(), pick(kReals))
                                   : ir::Tensor::from_integers(tensor.dtype(), {}, ir::Dims{integer()});
    std::memcpy(result.bytes() + (below(result.size()) * element.size_in_bytes()), element.bytes(),
                element.size_in_bytes());
    return result;
  }

  static ir::Shape shape_of(const ir::Value& source) {
    return source.initializer ? source.initializer->shape() : source.type.shape.value_or(ir::Shape{});
  }

  static void retype(ir::Value& source, DType dtype, const ir::Shape& shape) {
    if (source.initializer) source.initializer = refilled(*source.initializer, dtype, shape);
    source.type = {dtype, shape};
    source.declared.reset();
  }

  void change_element() {
    ir::Value& source = *pick(sources_);
    if (source.initializer) source.initializer = with_changed_element(*source.initializer);
  }

  void change_shape() {
    ir::Value& source = *pick(sources_);
    ir::Shape shape = shape_of(source);
    if (shape.empty() || random_.chance(0.2F)) {
      shape.insert(below(shape.rank() + 1), length());
    } else if (random_.chance(0.25F)) {
      shape.erase(below(shape.rank()));
    } else {
      pick(shape) = length();
    }
    if (shape.contains(0) && random_.chance(0.3F)) pick(shape) = std::max<int64_t>(pick(kExtremeIntegers), 0);
    retype(source, source.type.dtype, shape);
  }

  /// Changes one length wherever it occurs, so that operands which matched still do.
  void change_length() {
    ir::Shape example = shape_of(*pick(sources_));
    if (example.empty()) return;
    const int64_t from = pick(example);
    const int64_t to = length();
    for (ir::Value* source : sources_) {
      ir::Shape shape = shape_of(*source);
      if (!shape.contains(from) || random_.chance(0.1F)) continue;
      std::ranges::replace(shape, from, to);
      retype(*source, source->type.dtype, shape);
    }
  }

  void change_type() {
    const DType from = pick(sources_)->type.dtype;
    const DType to = pick(kTypes);
    for (ir::Value* source : sources_) {
      if (source->type.dtype == from && random_.chance(0.9F)) retype(*source, to, shape_of(*source));
    }
  }

  void change_opset() {
    if (!model_.opsets.empty()) pick(model_.opsets).version = static_cast<int>(random_.integer(1, ir::kLatestOpset));
  }

  /// Opens an input's dimension, or turns an input into a constant or the reverse.
  void change_role() {
    ir::Value& source = *pick(sources_);
    if (source.is_graph_input() && source.type.shape && !source.type.shape->empty() && random_.chance(0.3F)) {
      pick(*source.type.shape) = ir::kUnknown;
      source.declared.reset();
    } else if (source.initializer && source.graph().owner() == nullptr) {
      std::vector<ir::Value*> inputs = source.graph().inputs();
      if (std::erase(inputs, &source) == 0) inputs.push_back(&source);
      source.graph().set_inputs(inputs);
    }
  }

  /// A value that `node` may read without making a cycle, or a new constant.
  ir::Value* value_before(const ir::Node& node) {
    ir::Graph& graph = node.graph();
    if (random_.chance(0.25F)) {
      std::vector<int64_t> list(below(5));
      for (int64_t& element : list) element = integer();
      return &graph.add_initializer("list", ir::Tensor::int64_list(list));
    }
    std::vector<ir::Value*> values = node.inputs();
    for (ir::Value& value : graph.values()) {
      if (value.producer() == nullptr) values.push_back(&value);
    }
    for (auto earlier = graph.nodes().begin(); &*earlier != &node; ++earlier) values.push_back(earlier->output());
    return values.empty() ? nullptr : pick(values);
  }

  void change_edge() {
    ir::Node& node = *pick(nodes_);
    std::vector<ir::Value*> inputs = node.inputs();
    change_list(inputs, random_.chance(0.15F) ? nullptr : value_before(node), true);
    node.set_inputs(inputs);
  }

  void change_outputs() {
    ir::Node& node = *pick(nodes_);
    ir::Value* value = random_.chance(0.4F) ? node.add_output("extra") : value_before(node);
    std::vector<ir::Value*> outputs = node.graph().outputs();
    if (value != nullptr) change_list(outputs, value, true);
    node.graph().set_outputs(outputs);
  }

  /// Gives the node an operator, and the operands and attributes that it needs.
  void assign_operator(ir::Node& node) {
    const runtime::OperatorEntry& entry = *pick(runtime::Registry::entries());
    node.op_type = entry.name;
    node.domain = entry.domain;
    if (model_.opset(node.domain) == 0) model_.opsets.push_back({node.domain, entry.opsets.least});
    node.opset = model_.opset(node.domain);
    std::vector<ir::Value*> inputs = node.inputs();
    while (std::ssize(inputs) < entry.inputs.least) inputs.push_back(value_before(node));
    while (std::ssize(inputs) > entry.inputs.most) inputs.pop_back();
    node.set_inputs(inputs);
    while (std::ssize(node.outputs()) < entry.outputs.least) node.add_output("required");

    // An attribute that the operator does not read is refused, and so is a node that lacks one.
    for (int tries = 0; tries < 4 && !complaint_about(node).empty(); ++tries) {
      const std::vector<std::string> names = attributes_read_of(node);
      if (!names.empty()) set_attribute(node, names.back());
    }
    const std::vector<std::string> names = attributes_read_of(node);
    for (const ir::Attribute& attribute : ir::Attributes(node.attributes)) {
      if (std::ranges::count(names, attribute.name) == 0) node.attributes.erase(attribute.name);
    }
  }

  void change_operator() { assign_operator(*pick(nodes_)); }

  /// Puts a new node on an edge.
  void insert_node() {
    ir::Node& reader = *pick(nodes_);
    if (reader.inputs().empty()) return;
    const int64_t input = below(std::ssize(reader.inputs()));
    // Views give the reader strides that are not dense.
    ir::Node& node = reader.graph().add_node("Transpose", reader.opset, {reader.input(input)}, &reader);
    if (random_.chance(0.7F)) assign_operator(node);
    reader.set_input(input, node.add_output("inserted"));
  }

  ir::Model& model_;
  test::Random& random_;
  std::vector<ir::Node*> nodes_;
  /// Inputs and initializers.
  std::vector<ir::Value*> sources_;
};

}  // namespace

void mutate(ir::Model& model, test::Random& random) { Mutator(model, random).mutate(); }

void graft(ir::Model& model, const ir::Model& donor) {
  ir::Graph& graph = *model.graph;
  if (graph.outputs().empty()) return;
  for (const ir::OpsetImport& opset : donor.opsets) {
    if (model.opset(opset.domain) == 0) model.opsets.push_back(opset);
  }
  ir::GraphCopier copier("graft/");
  for (const ir::Value* input : donor.graph->inputs()) {
    const bool is_fed = input == donor.graph->inputs().front() || !input->initializer;
    copier.bind(*input, is_fed ? graph.outputs().front() : &graph.add_initializer(input->name, *input->initializer));
  }
  ir::Node& end = graph.add_node("Identity", ir::kLatestOpset, {});
  graph.set_outputs(copier.splice(*donor.graph, end));
  graph.remove(end);
}

}  // namespace minirt::fuzz
