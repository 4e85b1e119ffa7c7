#include "compile/preparation.h"

#include <algorithm>
#include <utility>

#include "compile/node_context.h"

namespace minirt::runtime {
namespace {

class Preparation final : public NodeContext<PrepareContext> {
 public:
  Preparation(Dataflow& flow, Step& step) : NodeContext(flow, step.node), step_(step) {}

  PreparedStep run() && {
    node().op.op->prepare(*this);
    for (const ViewId view : step_.outputs) touch(view);
    for (int index = 0; index < static_cast<int>(step_.inputs.size()); ++index) {
      if (!packed_type(index)) touch(step_.inputs[index]);
    }
    return std::move(prepared_);
  }

  Operand input(int index) const override {
    Operand operand = operand_at(step_.inputs, index);
    operand.dtype = packed_type(index).value_or(operand.dtype);
    return operand;
  }

  Operand output(int index) const override { return operand_at(step_.outputs, index); }

  void emit(KernelInfo info, Kernel kernel) override {
    (recording_ != nullptr ? *recording_ : prepared_.kernels)
        .push_back({std::move(info), std::move(kernel), step_.on_device});
  }

  Kernel record(FunctionRef<void()> emit_kernels) override {
    std::vector<EmittedKernel> kernels;
    std::vector<EmittedKernel>* outer = std::exchange(recording_, &kernels);
    emit_kernels();
    recording_ = outer;
    if (kernels.size() == 1) return std::move(kernels.front().kernel);
    return [kernels = std::move(kernels)](RunContext& run) {
      for (const EmittedKernel& emitted : kernels) emitted.kernel(run);
    };
  }

  Operand temporary(DType dtype, const Shape& shape) override { return add_temporary(dtype, shape, step_.on_device); }

  Operand literal(Tensor tensor) override {
    const Shape shape = tensor.shape();
    return add_constant(std::make_shared<Constant>(place(std::move(tensor))), shape);
  }

  Operand pack(const Operand& source, const Packing& packing, PackFunction fill) override {
    const Buffer& buffer = flow().buffer(source.buffer);
    if (buffer.on_device) fail(ErrorCode::Internal, "an operand on the device cannot be packed");
    if (buffer.kind != Buffer::Kind::Constant) return pack_in_every_run(source, packing, std::move(fill));

    const std::string key = ir::text(packing.format, step_.on_device ? " on the device from " : " from ", source.dtype,
                                     source.shape, source.strides, source.offset);
    const auto packed = buffer.constant->derive(key, [&](const Tensor& elements) {
      const Tensor converted = cast_now(environment(), elements, source.dtype);
      Tensor result(packing.dtype, {packing.size});
      fill(converted.bytes() + (source.offset * static_cast<int64_t>(dtype_size(source.dtype))), result.bytes(),
           environment().threads);
      return place(std::move(result));
    });
    (packing.serves_every_shape ? prepared_.packed_for_good : prepared_.packed_for_now).push_back(source.buffer);
    return add_constant(packed, {packing.size});
  }

  const Backend& backend() const override { return environment().backend(step_.on_device); }
  int thread_count() const override { return environment().threads.size(); }
  Environment& environment() const override { return flow().environment(); }

 private:
  Operand operand_at(const std::vector<ViewId>& views, int index) const {
    return flow().operand(index >= 0 && index < static_cast<int>(views.size()) ? views[index] : kNoView);
  }

  std::optional<DType> packed_type(int index) const {
    for (const auto& [input, dtype] : step_.packed_inputs) {
      if (input == index && flow().buffer_of(step_.inputs[index]).kind == Buffer::Kind::Constant) return dtype;
    }
    return std::nullopt;
  }

  Operand touch(ViewId view) {
    if (view != kNoView) prepared_.buffers.push_back(flow().view(view).buffer);
    return flow().operand(view);
  }

  Tensor place(Tensor host) const { return step_.on_device ? upload_now(environment(), host) : std::move(host); }

  Operand add_temporary(DType dtype, const Shape& shape, bool on_device) {
    return touch(flow().add_array(dtype, shape, Layout::dense(shape.rank()).order, on_device));
  }

  Operand add_constant(std::shared_ptr<Constant> constant, const Shape& shape) {
    return touch(
        flow().add_view(flow().add_buffer(std::move(constant), step_.on_device), shape, packed_strides(shape)));
  }

  /// An input is packed once ahead of a recorded loop; a temporary may change inside it.
  Operand pack_in_every_run(const Operand& source, const Packing& packing, PackFunction fill) {
    const bool is_input = std::ranges::any_of(
        step_.inputs, [&](ViewId view) { return view != kNoView && flow().view(view).buffer == source.buffer; });
    std::vector<EmittedKernel>& kernels = is_input || recording_ == nullptr ? prepared_.kernels : *recording_;
    const Operand packed = add_temporary(packing.dtype, {packing.size}, false);
    kernels.push_back({{"pack"}, [source, packed, fill = std::move(fill)](RunContext& run) {
                         fill(run.bytes(source), run.bytes(packed), run.threads());
                       }});
    if (!step_.on_device) return packed;
    const Operand uploaded = add_temporary(packing.dtype, {packing.size}, true);
    kernels.push_back({{"upload"}, transfer_kernel(*environment().queue, packed, uploaded, true)});
    return uploaded;
  }

  Step& step_;
  PreparedStep prepared_;
  std::vector<EmittedKernel>* recording_ = nullptr;
};

/// Runs kernels while planning, on buffers that become constants.
class ImmediateRun final : public RunContext {
 public:
  explicit ImmediateRun(Dataflow& flow)
      : RunContext(flow.addresses().data(), flow.environment().threads, nullptr), flow_(flow) {}

  void make_constant(BufferId id) {
    Buffer& buffer = flow_.buffer(id);
    if (buffer.kind == Buffer::Kind::Arena) {
      buffer.constant = std::make_shared<Constant>(Tensor(buffer.dtype, {buffer.size}));
      buffer.kind = Buffer::Kind::Constant;
    }
    if (buffer.constant) flow_.addresses()[id] = buffer.constant->pin().bytes();
  }

  void allocate(const Operand& output, const Shape& shape) override {
    if (!output) return;
    Buffer& buffer = flow_.buffer(output.buffer);
    if (buffer.kind != Buffer::Kind::RunSized) {
      if (shape != output.shape) fail(ErrorCode::Internal, "an output of ", output.shape, " cannot become ", shape);
      return;
    }
    View& view = flow_.view(buffer.views.front());
    view.shape = shape;
    view.strides = packed_strides(shape);
    buffer.size = ir::element_count(shape);
    buffer.kind = Buffer::Kind::Arena;
    make_constant(output.buffer);
  }

 private:
  Dataflow& flow_;
};

}  // namespace

PreparedStep prepare(Dataflow& flow, Step& step) { return Preparation(flow, step).run(); }

void run_now(Dataflow& flow, Step& step) {
  const PreparedStep prepared = prepare(flow, step);
  ImmediateRun run(flow);
  for (const BufferId buffer : prepared.buffers) run.make_constant(buffer);
  for (const EmittedKernel& emitted : prepared.kernels) emitted.kernel(run);
}

Kernel transfer_kernel(DeviceQueue& queue, const Operand& from, const Operand& to, bool upload) {
  return [&queue, from, to, upload, bytes = ir::size_in_bytes(from.dtype, from.shape)](RunContext& run) {
    if (upload) {
      queue.upload(run.bytes(from), run.bytes(to), bytes);
    } else {
      queue.download(run.bytes(from), run.bytes(to), bytes);
    }
  };
}

}  // namespace minirt::runtime
