#include "compile/inference.h"

#include "compile/node_context.h"

namespace minirt::runtime {
namespace {

void require_supported(DType dtype, std::string_view role, std::string_view name) {
  if (dtype == DType::Undefined || dtype_size(dtype) != 0) return;
  fail(ErrorCode::Unsupported, role, " ", name, " is of type ", dtype, ", which is not supported");
}

class Inference final : public NodeContext<InferContext> {
 public:
  using NodeContext::NodeContext;

  std::vector<int> run() && {
    bool typed = true;
    bool ranked = true;
    for (int input = 0; input < input_count(); ++input) {
      if (!has_input(input)) continue;
      check_input(input);
      typed = typed && dtype(input) != DType::Undefined;
      ranked = ranked && (type(input).shape || type(input).kind != ValueKind::Tensor);
    }
    if (typed) node().op.op->infer_types(*this);
    if (typed && ranked) node().op.op->infer_shapes(*this);
    return std::move(awaited_);
  }

  const Tensor* value(int input) override {
    if (!has_input(input)) return nullptr;
    require(type(input).kind == ValueKind::Tensor, "input ", input, " must be a tensor");
    const Shape& dims = shape(input);
    const bool empty = ir::is_concrete(dims) && dims.contains(0);
    if (empty) flow().value(term(input)).contents = Tensor(dtype(input), dims);
    const Tensor* contents = NodeContext::value(input);
    (contents != nullptr ? node().steering_inputs : awaited_).push_back(input);
    return contents;
  }

  void set_dtype(int output, DType dtype, ValueKind kind) override {
    if (!has_output(output)) return;
    if (dtype_size(dtype) == 0) require_supported(dtype, "output", ir::text(output));
    node().outputs[output]->dtype = dtype;
    node().outputs[output]->kind = kind;
  }

  void set_shape(int output, const Shape& shape) override {
    if (!has_output(output)) return;
    for (const int64_t dim : shape) require(dim >= kUnknown, "output ", output, " would have the shape ", shape);
    ir::element_count(shape);
    node().outputs[output]->shape = shape;
  }

 private:
  void check_input(int input) const {
    const ValueType& given = type(input);
    const OperatorEntry* entry = node().op.entry;
    if (given.shape) ir::element_count(*given.shape);
    if (given.dtype == DType::Undefined) return;
    if (dtype_size(given.dtype) == 0) require_supported(given.dtype, "input", input_name(input));
    if (given.kind != ValueKind::Tensor && (entry == nullptr || !entry->takes_containers)) {
      fail(ErrorCode::InvalidModel, "input ", input_name(input), " must be a tensor, but is ", ir::describe(given));
    }
    if (input == 0 && entry != nullptr) require_dtype(0, entry->dtypes);
  }

  std::vector<int> awaited_;
};

}  // namespace

std::vector<int> infer(Dataflow& flow, Application& node) { return Inference(flow, node).run(); }

}  // namespace minirt::runtime
