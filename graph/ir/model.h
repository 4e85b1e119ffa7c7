// Everything in an ONNX file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace minirt::ir {

/// The newest standard opset whose operators are known.
inline constexpr int kLatestOpset = 29;

struct OpsetImport {
  /// Empty for standard ONNX, which files also spell "ai.onnx".
  std::string domain;
  int version = 0;
};

/// A model-local function.
struct Function {
  std::string domain;
  std::string name;
  std::string overload;
  std::vector<OpsetImport> opsets;
  /// Attributes without a default, and those with one.
  std::vector<std::string> attribute_names;
  Attributes attribute_defaults;
  std::unique_ptr<Graph> body;
  std::string carried;
};

struct Model {
  std::int64_t ir_version = 0;
  std::vector<OpsetImport> opsets;
  std::unique_ptr<Graph> graph = std::make_unique<Graph>();
  std::vector<Function> functions;
  /// The protobuf fields that the IR does not model, serialized, for export.
  std::string carried;
  /// Whether weights came from files of their own, as they then do on export.
  bool has_external_data = false;

  /// The imported version of `domain`, or 0.
  int opset(std::string_view domain = {}) const;

  /// A deep copy that shares only the elements of tensors.
  Model clone() const;
};

}  // namespace minirt::ir
