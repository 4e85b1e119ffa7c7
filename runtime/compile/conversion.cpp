#include "compile/conversion.h"

#include "compile/preparation.h"

namespace minirt::runtime {
namespace {

/// The planner's own steps have their shapes from the start.
class PlannerStep : public Operator {
  void infer_shapes(InferContext& /*node*/) const override {}
};

class Copy final : public PlannerStep {
  void prepare(PrepareContext& node) const override {
    if (node.output(0).size() > 0) node.backend().copy(node, node.input(0), node.output(0));
  }
};

/// Between views without gaps, in one order.
class Transfer final : public PlannerStep {
 public:
  explicit Transfer(bool upload) : upload_(upload) {}

 private:
  void prepare(PrepareContext& node) const override {
    node.emit({upload_ ? "upload" : "download"},
              transfer_kernel(*node.environment().queue, node.input(0), node.output(0), upload_));
  }

  bool upload_;
};

bool fits(Dataflow& flow, ViewId id, const StoredForm& form) {
  const View& view = flow.view(id);
  const Buffer& buffer = flow.buffer(view.buffer);
  return buffer.dtype == form.dtype && buffer.on_device == form.on_device &&
         form.layout.admits(view.shape, view.strides);
}

/// The view's own form, without its gaps.
StoredForm compact_form(Dataflow& flow, ViewId id) {
  const View& view = flow.view(id);
  return {{memory_order(view.shape, view.strides)}, flow.buffer_of(id).dtype, flow.buffer_of(id).on_device};
}

ViewId add_array(Dataflow& flow, ViewId like, const StoredForm& form) {
  return flow.add_array(form.dtype, flow.view(like).shape, form.layout.order, form.on_device);
}

/// `source` if it fits, and else a copy of it on the same side.
ViewId copy_unless_fit(Dataflow& flow, ViewId source, const StoredForm& form, const NodeLabel* label) {
  if (fits(flow, source, form)) return source;
  const ViewId copy = add_array(flow, source, form);
  flow.steps().push_back(copy_step(flow, source, copy, label));
  return copy;
}

ViewId transfer(Dataflow& flow, ViewId source, StoredForm compact, const NodeLabel* label) {
  source = copy_unless_fit(flow, source, compact, label);
  compact.on_device = !compact.on_device;
  const ViewId target = add_array(flow, source, compact);
  flow.view(source).demands.push_back(compact.layout);
  flow.view(target).demands.push_back(compact.layout);
  flow.steps().push_back({.node = {{std::make_shared<Transfer>(compact.on_device)}, label},
                          .operation = compact.on_device ? "Upload" : "Download",
                          .inputs = {source},
                          .outputs = {target}});
  return target;
}

/// Conversions happen on the device, whichever way the value travels.
ViewId convert_variable(Dataflow& flow, Term term, const StoredForm& form, const NodeLabel* label) {
  const ViewId home = flow.home(term);
  for (const ViewId known : flow.value(term).forms) {
    const Buffer& buffer = flow.buffer_of(known);
    if (buffer.on_device == form.on_device && buffer.dtype == flow.buffer_of(home).dtype) {
      return copy_unless_fit(flow, known, form, label);
    }
  }
  if (!form.on_device) return transfer(flow, home, {{form.layout.order}, form.dtype, true}, label);
  const ViewId uploaded = transfer(flow, home, compact_form(flow, home), label);
  flow.value(term).forms.push_back(uploaded);
  return copy_unless_fit(flow, uploaded, form, label);
}

/// Part of `elements`, copied to the host without gaps.
Tensor copy_now(Environment& environment, const Tensor& elements, const View& part, const StoredForm& form) {
  Dataflow scratch(environment);
  const BufferId buffer = scratch.add_buffer(std::make_shared<Constant>(elements));
  const ViewId from = scratch.add_view(buffer, part.shape, part.strides, part.offset);
  const ViewId to = scratch.add_array(form.dtype, part.shape, form.layout.order, false);
  Step step = copy_step(scratch, from, to, nullptr);
  run_now(scratch, step);
  return scratch.buffer_of(to).constant->pin();
}

ViewId convert_constant(Dataflow& flow, ViewId home, const StoredForm& form) {
  Environment& environment = flow.environment();
  const View& view = flow.view(home);
  Constant& source = *flow.buffer_of(home).constant;
  const auto place = [&](const Tensor& host) { return form.on_device ? upload_now(environment, host) : host; };
  const std::string key = ir::text(form.dtype, form.on_device ? " on the device" : "");

  // Converting the whole buffer serves every slice of it that any plan will take.
  if (form.layout.admits(view.shape, view.strides)) {
    const auto whole =
        source.derive(key, [&](const Tensor& all) { return place(cast_now(environment, all, form.dtype)); });
    return flow.add_view(flow.add_buffer(whole, form.on_device), view.shape, view.strides, view.offset);
  }
  const auto copy = [&](const Tensor& all) { return place(copy_now(environment, all, view, form)); };
  const auto rearranged = flow.fills_buffer(home)
                              ? source.derive(ir::text(key, view.shape, view.strides, form.layout.order), copy)
                              : std::make_shared<Constant>(copy(source.pin()));
  return flow.add_view(flow.add_buffer(rearranged, form.on_device), view.shape,
                       packed_strides(view.shape, form.layout.order));
}

ViewId find_form(Dataflow& flow, Term term, const StoredForm& form) {
  for (const ViewId known : flow.value(term).forms) {
    if (fits(flow, known, form)) return known;
  }
  return kNoView;
}

ViewId add_form(Dataflow& flow, Term term, const StoredForm& form, const NodeLabel* label) {
  const ViewId home = flow.home(term);
  const int64_t size = ir::element_count(flow.view(home).shape);
  if (size == 0) return add_array(flow, home, form);
  if (!flow.is_constant(term)) return convert_variable(flow, term, form, label);

  const bool swells = size > flow.buffer_of(home).size && size * dtype_size(form.dtype) > flow.fold_limit();
  if (!swells) return convert_constant(flow, home, form);
  const StoredForm broadcast{Layout::any(form.layout.order.rank()), form.dtype, form.on_device};
  const ViewId small = fits(flow, home, broadcast) ? home : convert_constant(flow, home, broadcast);
  return copy_unless_fit(flow, small, form, label);
}

}  // namespace

StoredForm exchange_form(const ValueType& type, bool on_device) {
  return {Layout::dense(storage_shape(type).rank()), type.kind == ValueKind::Tensor ? type.dtype : host_storage(type),
          on_device};
}

ViewId convert(Dataflow& flow, Term term, const StoredForm& form, const NodeLabel* label) {
  if (form.layout.order.rank() != flow.view(flow.home(term)).shape.rank()) {
    fail(ErrorCode::Internal, "axis order ", form.layout.order, " does not fit ", ir::describe(flow.value(term).type));
  }
  ViewId view = find_form(flow, term, form);
  if (view == kNoView) {
    view = add_form(flow, term, form, label);
    flow.value(term).forms.push_back(view);
  }
  flow.view(view).demands.push_back(form.layout);
  return view;
}

Step copy_step(Dataflow& flow, ViewId from, ViewId to, const NodeLabel* label) {
  return {.node = {{std::make_shared<Copy>()}, label},
          .operation = "Copy",
          .on_device = flow.buffer_of(to).on_device,
          .inputs = {from},
          .outputs = {to}};
}

const Tensor* contents_of(Dataflow& flow, Term term) {
  PlannedValue& value = flow.value(term);
  if (!value.contents && flow.is_constant(term)) {
    const ViewId home = flow.home(term);
    const View& view = flow.view(home);
    const StoredForm form = exchange_form(value.type);
    const Tensor all = flow.buffer_of(home).constant->pin();
    const bool as_it_is = fits(flow, home, form) && flow.fills_buffer(home);
    value.contents = (as_it_is ? all : copy_now(flow.environment(), all, view, form)).reshaped(view.shape);
  }
  return value.contents ? &*value.contents : nullptr;
}

Tensor cast_now(Environment& environment, const Tensor& elements, DType dtype) {
  if (elements.dtype() == dtype) return elements;
  return copy_now(environment, elements, {.shape = {elements.size()}, .strides = {1}}, {Layout::dense(1), dtype});
}

Tensor upload_now(Environment& environment, const Tensor& elements) {
  Tensor uploaded(elements.dtype(), elements.shape(), environment.allocate(elements.size_in_bytes(), true));
  environment.queue->upload(elements.bytes(), uploaded.bytes(), elements.size_in_bytes());
  environment.queue->synchronize();  // Other Sessions will read it from their own streams.
  return uploaded;
}

}  // namespace minirt::runtime
