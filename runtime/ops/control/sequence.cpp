#include "ops/control/sequence.h"

#include <algorithm>

namespace minirt::runtime {

void keep_own_types(LayoutContext& node) {
  for (int input = 0; input < node.input_count(); ++input) {
    if (node.has_input(input) && node.type(input).kind == ValueKind::Tensor) node.read_as(input, node.dtype(input));
  }
  for (int output = 0; output < node.output_count(); ++output) {
    if (!node.has_output(output) || node.output_type(output).kind != ValueKind::Tensor) continue;
    node.write_as(output, node.output_type(output).dtype);
  }
}

Tensor copy_of(const RunContext& run, const Operand& operand) {
  Tensor tensor(operand.dtype, operand.shape);
  std::copy_n(run.bytes(operand), tensor.size_in_bytes(), tensor.bytes());
  return tensor;
}

void copy_to(RunContext& run, const Tensor& tensor, const Operand& output) {
  require(tensor.dtype() == output.dtype, "the result is ", tensor.dtype(), " where ", output.dtype, " is expected");
  run.allocate(output, tensor.shape());
  std::copy_n(tensor.bytes(), tensor.size_in_bytes(), run.bytes(output));
}

}  // namespace minirt::runtime
