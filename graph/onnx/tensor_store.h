// Decides where the elements of an exported model's tensors go.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/tensor.h"
#include "onnx/schema.h"
#include "platform/files.h"

namespace minirt::onnx {

/// Collects tensors while a model is written, and places their elements once their total size is known. The
/// messages must stay where they are until then.
class TensorStore {
 public:
  /// Sets the type and shape at once.
  void add(const ir::Tensor& tensor, proto::TensorProto& message);
  /// For a message that holds its own elements.
  void add_carried(proto::TensorProto& message);

  /// The bytes that the messages do not hold yet.
  std::uint64_t pending_bytes() const;
  bool has_large_tensors() const;

  void place_inside();
  /// Writes the large tensors to `file`, which the model finds at `location`, and puts the rest inside.
  void place_outside(const platform::OutputFile& file, const std::string& location);

 private:
  struct Entry {
    /// Undefined for a carried one.
    ir::Tensor tensor;
    proto::TensorProto* message;

    bool is_carried() const { return tensor.dtype() == DType::Undefined; }
    std::string_view elements() const;
  };

  std::vector<Entry> entries_;
};

}  // namespace minirt::onnx
