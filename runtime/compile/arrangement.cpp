#include "compile/arrangement.h"

#include <algorithm>

#include "compile/concatenation.h"
#include "compile/node_context.h"
#include "compile/preparation.h"
#include "core/reshaping.h"

namespace minirt::runtime {
namespace {

/// What the operator has said about one operand.
struct Wish {
  std::optional<Layout> layout;
  DType stored = DType::Undefined;
  bool packed = false;
  bool ignored = false;
  /// For an output that needs no kernel.
  ViewId view = kNoView;
};

class Arrangement final : public NodeContext<LayoutContext> {
 public:
  Arrangement(Dataflow& flow, Application& node)
      : NodeContext(flow, node), inputs_(node.inputs.size()), outputs_(node.outputs.size()) {
    for (const int input : node.steering_inputs) inputs_[input].ignored = true;
  }

  std::vector<Term> run() && {
    node().op.op->arrange(*this);
    if (needs_kernel()) add_step();
    std::vector<Term> terms(outputs_.size());
    for (int output = 0; output < output_count(); ++output) {
      if (!has_output(output)) continue;
      const ValueType& type = output_type(output);
      ViewId& view = outputs_[output].view;
      if (view == kNoView) view = add_output(output, false);
      terms[output] = flow().add_value(type, view);
      narrow_to_own_type(flow(), terms[output], node().label);
    }
    return terms;
  }

  void run_on_backend() override { work_ = Work::Backend; }
  void run_as_copies() override { work_ = Work::Copies; }
  bool has_device() const override { return flow().environment().accelerator != nullptr; }

  Strides strides(int input) const override { return flow().view(flow().home(term(input))).strides; }
  bool is_constant(int input) const override { return has_input(input) && flow().is_constant(term(input)); }
  bool gives_graph_output() const override { return node().label != nullptr && node().label->gives_output; }

  void read(int input, const Layout& layout) override { wish(inputs_, input).layout = layout; }
  void write(int output, const Layout& layout) override { wish(outputs_, output).layout = layout; }
  void read_as(int input, DType stored) override { wish(inputs_, input).stored = stored; }
  void write_as(int output, DType stored) override { wish(outputs_, output).stored = stored; }
  void read_packed(int input) override { wish(inputs_, input).packed = true; }
  void ignore(int input) override { wish(inputs_, input).ignored = true; }

  void view(int output, int input, const Strides& strides, int64_t offset) override {
    if (has_output(output)) view_of(output, flow().home(term(input)), strides, offset);
  }

  void reshape(int output, int input) override {
    if (!has_output(output)) return;
    const Shape target = storage_shape(output_type(output));
    ViewId source = flow().home(term(input));
    const View& home = flow().view(source);
    if (!reshaped_strides(home.shape, home.strides, target)) {
      const Buffer& buffer = flow().buffer(home.buffer);
      const StoredForm form{{order_for_reshape(home.shape, home.strides, target)}, buffer.dtype, buffer.on_device};
      source = convert(flow(), term(input), form, node().label);
    }
    view_of(output, source, *reshaped_strides(home.shape, flow().view(source).strides, target), 0);
  }

  void concatenate(int axis) override { outputs_.at(0).view = runtime::concatenate(flow(), node(), axis); }

 private:
  enum class Work : std::uint8_t { Host, Backend, Copies };

  /// Wishes about operands that the node does not list go nowhere.
  Wish& wish(std::vector<Wish>& wishes, int index) {
    return index >= 0 && index < static_cast<int>(wishes.size()) ? wishes[index] : unused_;
  }

  void view_of(int output, ViewId source, const Strides& strides, int64_t offset) {
    const View& base = flow().view(source);
    outputs_[output].view =
        flow().add_view(base.buffer, storage_shape(output_type(output)), strides, base.offset + offset);
  }

  bool is_read(int input) const { return has_input(input) && !inputs_[input].ignored; }

  bool needs_kernel() const {
    for (int output = 0; output < output_count(); ++output) {
      if (!has_output(output) || outputs_[output].view != kNoView) continue;
      if (is_open(output_type(output)) || !storage_shape(output_type(output)).contains(0)) return true;
    }
    return false;
  }

  /// Whether to compute the node now.
  bool can_fold() const {
    if (!node().op.op->is_pure()) return false;
    for (int input = 0; input < input_count(); ++input) {
      if (!is_read(input)) continue;
      if (!is_constant(input) || !is_small(type(input), flow().buffer_of(flow().home(term(input))).size)) return false;
      // Another plan may already have packed this weight for the device, and freed its source.
      if (inputs_[input].packed && flow().buffer_of(flow().home(term(input))).sole_reader != nullptr) return false;
    }
    return std::ranges::all_of(node().outputs, [this](const auto& type) { return !type || is_small(*type, 0); });
  }

  /// Whether a value takes little memory, or at least no more than `held` elements.
  bool is_small(const ValueType& type, int64_t held) const {
    const int64_t size = ir::element_count(storage_shape(type));
    return type.kind == ValueKind::Tensor &&
           (size <= held || size * dtype_size(host_storage(type)) <= flow().fold_limit());
  }

  DType stored_type(const Wish& wish, const ValueType& type, bool on_device) const {
    if (wish.stored != DType::Undefined) return wish.stored;
    const DType natural = host_storage(type);
    if (!ir::kFloats.contains(natural) || work_ == Work::Host) return natural;
    if (work_ == Work::Copies && natural == DType::Float64) return natural;
    if (work_ == Work::Copies && on_device && has_input(0)) {
      // What was worth keeping in float32 on a float16 device is not rounded just to be moved.
      const Buffer& source = flow().buffer_of(flow().home(term(0)));
      if (source.on_device && source.dtype == DType::Float32) return DType::Float32;
    }
    if (node().label != nullptr && node().label->feeds_requant) return DType::Float32;
    return flow().environment().backend(on_device).float_type();
  }

  StoredForm form_of(const Wish& wish, const ValueType& type, bool on_device) const {
    return {wish.layout.value_or(Layout::dense(storage_shape(type).rank())), stored_type(wish, type, on_device),
            on_device};
  }

  ViewId add_output(int output, bool on_device) {
    const ValueType& type = output_type(output);
    const Wish& wish = outputs_[output];
    if (is_open(type)) {
      const Buffer buffer{Buffer::Kind::RunSized, stored_type(wish, type, on_device), 0, on_device};
      return flow().add_view(flow().add_buffer(buffer), storage_shape(type), {1});
    }
    const StoredForm form = form_of(wish, type, on_device);
    const ViewId view = flow().add_array(form.dtype, storage_shape(type), form.layout.order, on_device);
    flow().view(view).demands.push_back(form.layout);
    return view;
  }

  bool is_one_number(int input) const {
    return is_constant(input) && ir::element_count(storage_shape(type(input))) == 1;
  }

  ViewId add_input(int input, Step& step) {
    const Wish& wish = inputs_[input];
    StoredForm form = form_of(wish, type(input), step.on_device && !wish.packed);
    if (work_ == Work::Backend && wish.stored == DType::Undefined && form.dtype == DType::Float16 &&
        is_one_number(input)) {
      // Masks and epsilons often lie outside the range of float16.
      form.dtype = DType::Float32;
    }
    if (wish.packed && is_constant(input)) {
      // pack() converts the type, and keeps only the result.
      step.packed_inputs.emplace_back(input, form.dtype);
      form.dtype = flow().buffer_of(flow().home(term(input))).dtype;
    }
    return convert(flow(), term(input), form, node().label);
  }

  void add_step() {
    const bool fold = can_fold();
    Step step{.node = node(), .on_device = !fold && work_ != Work::Host && has_device()};
    if (!fold && !step.on_device && has_device() && !flow().environment().allow_fallback) {
      fail(ErrorCode::Unsupported, "it has no CUDA kernel, and falling back to the CPU is turned off");
    }
    for (int input = 0; input < input_count(); ++input) {
      step.inputs.push_back(is_read(input) ? add_input(input, step) : kNoView);
    }
    for (int output = 0; output < output_count(); ++output) {
      const bool written = has_output(output) && outputs_[output].view == kNoView;
      if (written) outputs_[output].view = add_output(output, step.on_device);
      step.outputs.push_back(written ? outputs_[output].view : kNoView);
    }
    if (!fold) {
      flow().steps().push_back(std::move(step));
      return;
    }
    run_now(flow(), step);
    for (int output = 0; output < output_count(); ++output) {
      if (step.outputs[output] != kNoView) node().outputs[output]->shape = flow().view(step.outputs[output]).shape;
    }
  }

  std::vector<Wish> inputs_;
  std::vector<Wish> outputs_;
  Wish unused_;
  Work work_ = Work::Host;
};

}  // namespace

std::vector<Term> arrange(Dataflow& flow, Application node) { return Arrangement(flow, node).run(); }

void narrow_to_own_type(Dataflow& flow, Term term, const NodeLabel* label) {
  PlannedValue& value = flow.value(term);
  const View& home = flow.view(flow.home(term));
  const Buffer& buffer = flow.buffer(home.buffer);
  const DType own = host_storage(value.type);
  const bool both_floats = ir::kFloats.contains(own) && ir::kFloats.contains(buffer.dtype);
  if (buffer.dtype == own || is_open(value.type) || (both_floats && buffer.dtype != DType::Float64)) return;
  value.forms = {convert(flow, term, {{memory_order(home.shape, home.strides)}, own, buffer.on_device}, label)};
}

}  // namespace minirt::runtime
