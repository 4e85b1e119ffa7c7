#include "support/node.h"

#include "compile/semantics.h"

namespace minirt::test {

std::string graph_around(std::string_view statements, const Literals& inputs, std::size_t outputs) {
  const std::size_t last = statements.rfind(';') + 1;
  const std::string_view names = std::string_view("y, z, w, v").substr(0, (3 * outputs) - 2);
  std::string graph;
  char name = 'a';
  for (const std::string_view input : inputs) {
    graph += ir::text("input ", std::string(1, name++), ": ", input.substr(0, input.find_first_of("{ ")), "\n");
  }
  return ir::text(graph, statements.substr(0, last), "\n", names, " = ", statements.substr(last), "\noutput ", names);
}

void check_node(std::string_view statements, const Literals& inputs, const Literals& expected, double tolerance) {
  check_outputs(graph_around(statements, inputs, expected.size()), inputs, expected, tolerance);
}

void check_node_refused(std::string_view statements, const Literals& inputs, std::string_view words,
                        std::size_t outputs) {
  check_refused(graph_around(statements, inputs, outputs), words, inputs);
}

std::string inferred_type(std::string_view statements, const Literals& input_types) {
  const ir::Model model = parse_model(graph_around(statements, input_types));
  for (ir::Value* input : model.graph->inputs()) input->type = input->declared->type;
  return ir::describe(runtime::RegistrySemantics().infer(model.graph->nodes().back()).front());
}

}  // namespace minirt::test
