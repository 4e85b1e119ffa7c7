// Finds the elements of tensors that are stored in files beside the model.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "onnx/byte_source.h"
#include "onnx/schema.h"
#include "platform/files.h"

namespace minirt::onnx {

class ExternalData {
 public:
  struct Location {
    /// Valid until the next call of locate().
    const ByteSource* source;
    ByteRange range;
  };

  /// Locations are relative to the first of `folders`, and must resolve to a file within one of them.
  explicit ExternalData(std::vector<std::string> folders = {}) : folders_(std::move(folders)) {}

  /// A tensor that states no length takes `default_length`, or else the rest of its file.
  Location locate(const proto::TensorProto& tensor, std::optional<std::uint64_t> default_length);

  bool was_used() const { return source_.has_value(); }

 private:
  std::string checked_path(const std::string& location) const;
  void open(const std::string& location);

  std::vector<std::string> folders_;
  // Only the latest file stays open, since a model may have one for each tensor.
  std::string location_;
  std::optional<platform::InputFile> file_;
  std::optional<ByteSource> source_;
};

}  // namespace minirt::onnx
