// What this build of the library can do.
#pragma once

#include <string>
#include <vector>

#include "minirt/dtype.hpp"
#include "minirt/export.h"
#include "minirt/reserved.hpp"
#include "minirt/version.h"

namespace minirt {

/// The library's release, as "major.minor.patch".
MINIRT_API const char* version() noexcept;

/// The values of ModelOptions::isa that this CPU can run, fastest first. The last is "reference": plain loops.
MINIRT_API std::vector<std::string> instruction_sets();

/// The steps that optimize a model as it loads: the values of ModelOptions::skipped_passes.
MINIRT_API std::vector<std::string> load_time_passes();

/// A built-in operator.
struct OperatorInfo {
  /// Empty for standard ONNX.
  std::string domain;
  std::string name;
  /// The versions of its domain that it serves, both included.
  int first_opset = 0;
  int last_opset = 0;
  /// The types that its main input may have.
  std::vector<DType> dtypes;
  /// Whether it runs on the SIMD kernels, and on the CUDA ones, for floating-point tensors.
  bool simd = false;
  bool cuda = false;
  Reserved reserved = {};
};

/// The built-in operators, sorted by domain and name.
MINIRT_API std::vector<OperatorInfo> operators();

}  // namespace minirt
