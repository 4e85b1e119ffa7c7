// The parts of the IR that the runtime uses everywhere, without their prefix. Inside minirt::runtime, Tensor and
// Shape are the IR's and not the public API's.
#pragma once

#include "ir/attributes.h"
#include "ir/dtype.h"
#include "ir/failure.h"
#include "ir/function_ref.h"
#include "ir/shape.h"
#include "ir/tensor.h"
#include "ir/value_type.h"

namespace minirt::runtime {

using ir::Attributes;
using ir::axis_range;
using ir::Dims;
using ir::fail;
using ir::FunctionRef;
using ir::kUnknown;
using ir::require;
using ir::Shape;
using ir::Tensor;
using ir::ValueKind;
using ir::ValueType;
using std::int64_t;

}  // namespace minirt::runtime
