// Gives a value the layout, the stored type and the place that a kernel wants.
#pragma once

#include "compile/dataflow.h"

namespace minirt::runtime {

struct StoredForm {
  Layout layout;
  DType dtype = DType::Undefined;
  bool on_device = false;
};

/// Dense, in the model's own type: how a value crosses the API.
StoredForm exchange_form(const ValueType& type, bool on_device = false);

/// A view of the value in that form: one that exists, or else the result of new steps that are charged to `label`.
/// A constant is converted at once.
ViewId convert(Dataflow& flow, Term term, const StoredForm& form, const NodeLabel* label);

/// A step that copies between two views of one shape on the same side.
Step copy_step(Dataflow& flow, ViewId from, ViewId to, const NodeLabel* label);

/// The elements of a constant in the model's type, or null for any other value.
const Tensor* contents_of(Dataflow& flow, Term term);

/// The whole of `elements` in another type, or on the device.
Tensor cast_now(Environment& environment, const Tensor& elements, DType dtype);
Tensor upload_now(Environment& environment, const Tensor& elements);

}  // namespace minirt::runtime
