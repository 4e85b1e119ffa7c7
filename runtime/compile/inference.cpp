#include "compile/inference.h"

#include <algorithm>
#include <utility>

#include "compile/node_context.h"

namespace minirt::runtime {
namespace {

void require_supported(DType dtype, std::string_view role, const platform::TextPiece& name) {
  if (dtype == DType::Undefined || dtype_size(dtype) != 0) return;
  fail(ErrorCode::Unsupported, role, " ", name, " is of type ", dtype, ", which is not supported");
}

class Inference final : public NodeContext<InferContext> {
 public:
  using NodeContext::NodeContext;

  InputSet run() && {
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
    node().steering = steering_;
    return awaited_;
  }

  bool run_again() && {
    node().op.op->infer_shapes(*this);
    return awaited_ == 0 && steering_ == node().steering && keeps_outlines_;
  }

  const Tensor* value(int input) override { return steer_by(input, contents(input)); }
  std::optional<std::span<const int64_t>> integers(int input) override {
    return steer_by(input, integer_contents(input));
  }

  void set_dtype(int output, DType dtype, ValueKind kind) override {
    if (!has_output(output)) return;
    if (dtype_size(dtype) == 0) require_supported(dtype, "output", output);
    node().outputs[output]->dtype = dtype;
    node().outputs[output]->kind = kind;
  }

  void set_shape(int output, const Shape& shape) override {
    if (!has_output(output)) return;
    std::optional<Shape>& held = node().outputs[output]->shape;
    if (held == shape) return;
    for (const int64_t dim : shape) require(dim >= kUnknown, "output ", output, " would have the shape ", shape);
    const int64_t count = ir::element_count(shape);
    if (flow().is_binding()) {
      // An entry that fails is replayed later, and must then still have the selected outline to compare with. An absurd
      // size is left for a new selection to refuse.
      const bool is_alike = held && std::ranges::equal(*held, shape, [](int64_t was, int64_t is) {
                              return was == is || (was > 0 && is > 0);
                            });
      const bool is_possible =
          std::cmp_less_equal(count * ir::element_size(node().outputs[output]->dtype), flow().memory_limit());
      keeps_outlines_ = keeps_outlines_ && is_alike && is_possible;
      if (!is_alike || !is_possible) return;
    }
    held = shape;
  }

 private:
  template <typename Contents>
  Contents steer_by(int input, Contents given) {
    if (has_input(input)) (given ? steering_ : awaited_) |= only_input(input);
    return given;
  }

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

  InputSet steering_ = 0;
  InputSet awaited_ = 0;
  bool keeps_outlines_ = true;
};

}  // namespace

InputSet infer(Dataflow& flow, Application& node) { return Inference(flow, node).run(); }

bool infer_again(Dataflow& flow, Application& node) { return Inference(flow, node).run_again(); }

}  // namespace minirt::runtime
