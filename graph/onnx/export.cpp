#include "onnx/export.h"

#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <optional>

#include "ir/failure.h"
#include "onnx/attribute_proto.h"
#include "onnx/graph_writer.h"
#include "onnx/wire.h"

namespace minirt::onnx {
namespace {

/// Lets protobuf serialize straight into a file. No exception may pass through protobuf, so it keeps the error.
class FileStream final : public google::protobuf::io::CopyingOutputStream {
 public:
  explicit FileStream(const platform::OutputFile& file) : file_(file) {}

  bool Write(const void* data, int size) override {
    try {
      file_.write({static_cast<const char*>(data), static_cast<std::size_t>(size)});
      return true;
    } catch (...) {
      error = ir::current_error();
      return false;
    }
  }

  Error error{ErrorCode::Internal, "the model could not be serialized"};

 private:
  const platform::OutputFile& file_;
};

void write_message(const proto::ModelProto& message, const platform::OutputFile& file) {
  require_serializable(message);
  FileStream stream(file);
  google::protobuf::io::CopyingOutputStreamAdaptor adaptor(&stream, 1 << 20);
  if (!message.SerializeToZeroCopyStream(&adaptor) || !adaptor.Flush()) throw ir::Failure(stream.error);
}

template <typename Message>
void write_opsets(const std::vector<ir::OpsetImport>& opsets, Message& message) {
  for (const auto& [domain, version] : opsets) {
    proto::OperatorSetIdProto& entry = *message.add_opset_import();
    entry.set_domain(domain);
    entry.set_version(version);
  }
}

std::string serialize_default(const ir::Attribute& attribute) {
  proto::AttributeProto message;
  TensorStore tensors;
  write_attribute(
      attribute, [&](const ir::Tensor& tensor, proto::TensorProto& target) { tensors.add(tensor, target); }, message);
  tensors.place_inside();
  return serialize(message);
}

void write_function(const ir::Function& function, TensorStore& tensors, proto::FunctionProto& message) {
  std::string fields = function.carried;
  if (!function.overload.empty()) fields += encode_field(kFunctionOverloadField, function.overload);
  for (const ir::Attribute& attribute : function.attribute_defaults) {
    fields += encode_field(kFunctionAttributeDefaultsField, serialize_default(attribute));
  }
  merge_fields(fields, message);
  message.set_domain(function.domain);
  message.set_name(function.name);
  for (const std::string& name : function.attribute_names) message.add_attribute(name);
  GraphWriter writer(tensors, function.opsets);
  writer.write_body(*function.body, message);
  write_opsets(writer.opsets(), message);
}

/// All but the elements of the tensors.
void write_model(const ir::Model& model, TensorStore& tensors, proto::ModelProto& message) {
  merge_fields(model.carried, message);
  GraphWriter writer(tensors, model.opsets);
  writer.write_graph(*model.graph, *message.mutable_graph());
  write_opsets(writer.opsets(), message);
  // Version 3 brought opsets, and version 4 initializers that are not inputs.
  message.set_ir_version(std::max<std::int64_t>(model.ir_version, writer.wrote_constant() ? 4 : 3));
  for (const ir::Function& function : model.functions) write_function(function, tensors, *message.add_functions());
}

}  // namespace

void export_file(const ir::Model& model, const std::string& path) {
  proto::ModelProto message;
  TensorStore tensors;
  write_model(model, tensors, message);
  const bool fits = message.ByteSizeLong() + tensors.pending_bytes() <= kLargestMessage;

  platform::OutputFile file(path);
  std::optional<platform::OutputFile> data_file;
  if ((model.has_external_data || !fits) && tensors.has_large_tensors() && file.is_regular()) {
    const std::string location = path.substr(path.rfind('/') + 1) + ".data";
    try {
      tensors.place_outside(data_file.emplace(path + ".data"), location);
    } catch (...) {
      ir::rethrow_within(ir::text("external data file '", location, "'"));
    }
  } else {
    tensors.place_inside();
  }
  write_message(message, file);
  file.flush();
  if (data_file) data_file->commit();
  file.commit();
}

std::string export_bytes(const ir::Model& model) {
  proto::ModelProto message;
  TensorStore tensors;
  write_model(model, tensors, message);
  tensors.place_inside();
  return serialize(message);
}

}  // namespace minirt::onnx
