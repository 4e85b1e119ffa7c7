// Finds the elements of tensors that are stored in files beside the model.
#pragma once

#include <optional>
#include <string>
#include <utility>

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

  /// Locations are relative to `folder`, and must resolve to a file within it. Download caches make links of a model
  /// and its data alike, so a link in the folder may also lead into the store of `real_model`, the model's resolved
  /// path.
  explicit ExternalData(std::string folder = {}, std::string real_model = {})
      : folder_(std::move(folder)), real_model_(std::move(real_model)) {}

  /// A tensor that states no length takes `default_length`, or else the rest of its file.
  Location locate(const proto::TensorProto& tensor, std::optional<std::uint64_t> default_length);

  bool was_used() const { return source_.has_value(); }

 private:
  std::string checked_path(const std::string& location) const;
  void open(const std::string& location);

  std::string folder_;
  std::string real_model_;
  // Only the latest file stays open, since a model may have one for each tensor.
  std::string location_;
  std::optional<platform::InputFile> file_;
  std::optional<ByteSource> source_;
};

}  // namespace minirt::onnx
