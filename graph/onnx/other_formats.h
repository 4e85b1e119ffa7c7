// Recognizes the files that people mistake for ONNX models.
#pragma once

#include "onnx/byte_source.h"

namespace minirt::onnx {

/// For a file that has failed to parse: fails with what it is instead, or returns if it does begin like a model.
void refuse_other_formats(const ByteSource& source);

}  // namespace minirt::onnx
