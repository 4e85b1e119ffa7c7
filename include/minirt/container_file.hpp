// Sequences and optionals in the .pb files of ONNX's test data. A reduced shared library leaves this out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "minirt/export.h"
#include "minirt/model.hpp"
#include "minirt/result.hpp"
#include "minirt/tensor.hpp"

namespace minirt {

/// Reads an OptionalProto if `info` is optional, and otherwise a SequenceProto: the bytes do not tell them apart. An
/// optional gives nothing, its one tensor, or those of its sequence.
MINIRT_API Result<std::optional<std::vector<Tensor>>> read_container_proto(const std::string& path,
                                                                           const TensorInfo& info);

}  // namespace minirt
