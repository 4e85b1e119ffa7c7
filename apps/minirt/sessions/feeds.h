// What a model takes, and what it is given.
#pragma once

#include <optional>
#include <vector>

#include "minirt/model.hpp"

namespace minirt::cli {

struct Input : TensorInfo {
  /// Whether --carry feeds an output into it.
  bool is_carried = false;

  bool is_needed() const { return !has_default && !is_optional && !is_carried; }
};
using Inputs = std::vector<Input>;

/// The value of an input or an output: a tensor, a sequence, or neither.
struct Feed {
  Tensor tensor;
  std::optional<std::vector<Tensor>> sequence;

  bool is_tensor() const { return tensor.dtype() != DType::Undefined; }
  bool has_value() const { return is_tensor() || sequence; }
};
/// One for each of Model::inputs().
using Feeds = std::vector<Feed>;

inline bool is_plain_tensor(const TensorInfo& info) { return !info.is_sequence && !info.is_optional; }

}  // namespace minirt::cli
