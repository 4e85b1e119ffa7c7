#include "support/graph_text.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/failure.h"
#include "support/text_scanner.h"

namespace minirt::test {
namespace {

class ModelParser {
 public:
  explicit ModelParser(std::string_view text) : scanner_(text) {}

  ir::Model parse() {
    model_.ir_version = 10;
    model_.opsets = {{"", ir::kLatestOpset}};
    parse_graph(*model_.graph, 0);
    return std::move(model_);
  }

 private:
  /// Parses statements up to `closing`.
  void parse_graph(ir::Graph& graph, char closing) {
    scopes_.emplace_back();
    graph.name = "graph";
    while (scanner_.peek() != closing) {
      if (!scanner_.accept(';')) parse_statement(graph);
    }
    scopes_.pop_back();
  }

  void parse_statement(ir::Graph& graph) {
    const char next = scanner_.peek_after_word();
    if (next == '=' || next == ',') return parse_node(graph);
    const std::string keyword = scanner_.word();
    if (keyword == "opset") return parse_opset();
    if (keyword == "input") return parse_input(graph);
    if (keyword == "const") return parse_constant(graph);
    if (keyword == "output") return parse_outputs(graph);
    scanner_.fail("unknown statement " + keyword);
  }

  void parse_opset() {
    const int version = static_cast<int>(scanner_.to_integer(scanner_.word()));
    const std::string domain = scanner_.at_line_end() ? "" : scanner_.word();
    std::erase_if(model_.opsets, [&](const ir::OpsetImport& entry) { return entry.domain == domain; });
    model_.opsets.push_back({domain, version});
  }

  void parse_input(ir::Graph& graph) {
    ir::Value& input = define(graph.add_input(scanner_.word()));
    if (!scanner_.accept(':')) return;
    input.declared = scanner_.type();
    if (graph.owner() == nullptr) input.type = input.declared->type;
    if (scanner_.accept('=')) input.initializer = scanner_.elements(input.declared->type, input.name);
  }

  void parse_constant(ir::Graph& graph) {
    const std::string name = scanner_.word();
    scanner_.expect(':');
    const ir::ValueType type = scanner_.type().type;
    scanner_.expect('=');
    define(graph.add_initializer(name, scanner_.elements(type, name)));
  }

  void parse_outputs(ir::Graph& graph) {
    std::vector<ir::Value*> outputs = graph.outputs();
    do {
      outputs.push_back(&find(scanner_.word()));
      if (scanner_.accept(':')) outputs.back()->declared = scanner_.type();
    } while (scanner_.accept(','));
    graph.set_outputs(outputs);
  }

  void parse_node(ir::Graph& graph) {
    std::vector<std::string> outputs{scanner_.word()};
    while (scanner_.accept(',')) outputs.push_back(scanner_.word());
    scanner_.expect('=');
    const std::string name = scanner_.word();
    const std::size_t dot = name.rfind('.');
    const std::string domain = dot == std::string::npos ? "" : name.substr(0, dot);
    if (model_.opset(domain) == 0) model_.opsets.push_back({domain, 1});
    ir::Node& node = graph.add_node(name.substr(dot + 1), model_.opset(domain), {});
    node.domain = domain;
    scanner_.expect('(');
    scanner_.list(')', [&] { parse_argument(node); });
    for (const std::string& output : outputs) {
      if (ir::Value* value = node.add_output(output == "_" ? "" : output)) define(*value);
    }
  }

  void parse_argument(ir::Node& node) {
    if (scanner_.at_tensor_literal()) {
      const std::string name = ir::text("literal_", literals_++);
      return node.set_input(node.inputs().size(), &node.graph().add_initializer(name, scanner_.tensor_literal()));
    }
    const std::string name = scanner_.word();
    if (!scanner_.accept('=')) return node.set_input(node.inputs().size(), name == "_" ? nullptr : &find(name));
    if (!scanner_.accept('{')) return node.attributes.set(parse_attribute(name));
    parse_graph(node.add_subgraph(name), '}');
    scanner_.expect('}');
  }

  ir::Attribute parse_attribute(const std::string& name) {
    if (scanner_.accept('[')) return parse_list(name);
    if (scanner_.peek() == '"') return {name, scanner_.quoted()};
    if (scanner_.at_tensor_literal()) return {name, scanner_.tensor_literal()};
    const std::string number = scanner_.word();
    if (TextScanner::is_integer(number)) return {name, scanner_.to_integer(number)};
    return {name, static_cast<float>(scanner_.to_real(number))};
  }

  ir::Attribute parse_list(const std::string& name) {
    const bool is_text = scanner_.peek() == '"';
    std::vector<std::string> words;
    scanner_.list(']', [&] { words.push_back(is_text ? scanner_.quoted() : scanner_.word()); });
    if (is_text) return {name, words};
    const bool is_real = !std::all_of(words.begin(), words.end(), TextScanner::is_integer);
    std::vector<float> reals;
    std::vector<std::int64_t> integers;
    for (const std::string& word : words) {
      is_real ? reals.push_back(scanner_.to_real(word)) : integers.push_back(scanner_.to_integer(word));
    }
    return is_real ? ir::Attribute(name, reals) : ir::Attribute(name, integers);
  }

  ir::Value& define(ir::Value& value) {
    if (!scopes_.back().emplace(value.name, &value).second) scanner_.fail(value.name + " is defined twice");
    return value;
  }

  ir::Value& find(const std::string& name) const {
    for (const auto& scope : std::views::reverse(scopes_)) {
      if (const auto found = scope.find(name); found != scope.end()) return *found->second;
    }
    scanner_.fail(name + " is not defined");
  }

  TextScanner scanner_;
  ir::Model model_;
  std::vector<std::unordered_map<std::string, ir::Value*>> scopes_;
  int literals_ = 0;
};

}  // namespace

ir::Model parse_model(std::string_view text) { return ModelParser(text).parse(); }

ir::Tensor parse_tensor(std::string_view text) {
  TextScanner scanner(text);
  ir::Tensor tensor = scanner.tensor_literal();
  if (scanner.peek() != 0) scanner.fail("expected the end");
  return tensor;
}

std::string op_types(const ir::Graph& graph) {
  std::string types;
  for (const ir::Node& node : graph.nodes()) types += ir::text(types.empty() ? "" : " ", node.op_type);
  return types;
}

}  // namespace minirt::test
