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
/// At other shapes the view may not admit the layout, so whoever relies on that checks it at each bind.
ViewId convert(Dataflow& flow, Term term, const StoredForm& form, const NodeLabel* label);

/// The view that fills a new Arena or Known buffer, and always has the shape of `like`.
ViewId add_array_like(Dataflow& flow, ViewId like, const StoredForm& form, Buffer::Kind kind = Buffer::Kind::Arena);

}  // namespace minirt::runtime
