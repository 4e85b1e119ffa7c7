// Reads the values that are there before the run.
#pragma once

#include <span>

#include "compile/dataflow.h"

namespace minirt::runtime {

/// The elements of a known value, in row-major order and the model's type. They last until the next bind.
const Tensor& contents_of(Dataflow& flow, Term term);
/// The same as int64, for a value of any integer type.
std::span<const int64_t> integers_of(Dataflow& flow, Term term);

/// Part of `elements`, copied without gaps into `order` and `dtype`, as a flat tensor.
Tensor copy_now(Environment& environment, const Tensor& elements, const Geometry& part, const AxisOrder& order,
                DType dtype);
/// The whole of `elements` in another type, or on the device.
Tensor cast_now(Environment& environment, const Tensor& elements, DType dtype);
Tensor upload_now(Environment& environment, const Tensor& elements);

}  // namespace minirt::runtime
