// What this build of the library can do.
#pragma once

#include <string>
#include <vector>

#include "minirt/dtype.hpp"
#include "minirt/export.h"

namespace minirt {

/// "major.minor.patch".
MINIRT_API const char* version() noexcept;

/// The values of ModelOptions::isa that this CPU can run, fastest first. The last is "reference": plain loops.
MINIRT_API std::vector<std::string> instruction_sets();

/// The steps that optimize a model as it loads: the values of ModelOptions::skipped_passes.
MINIRT_API std::vector<std::string> load_time_passes();

struct OperatorInfo {
  /// Empty for standard ONNX.
  std::string domain;
  std::string name;
  int first_opset = 0;
  int last_opset = 0;
  /// The types that its main input may have.
  std::vector<DType> dtypes;
  /// Whether it runs on the SIMD kernels, and on the CUDA ones, for floating-point tensors.
  bool simd = false;
  bool cuda = false;
};

/// The built-in operators, sorted by domain and name.
MINIRT_API std::vector<OperatorInfo> operators();

}  // namespace minirt
