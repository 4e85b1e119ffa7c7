// Writes ONNX messages byte by byte, so that tests can state files that no schema or exporter would give them.
// The numbers are those of onnx.proto.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/model.h"
#include "onnx/import.h"
#include "onnx/wire.h"

namespace minirt::test {

using Names = std::vector<std::string>;
using Sizes = std::vector<std::int64_t>;

inline std::string field(int number, std::string_view payload) { return onnx::encode_field(number, payload); }
inline std::string integer(int number, std::int64_t value) {
  return onnx::encode_field(number, static_cast<std::uint64_t>(value));
}

inline std::string fields(int number, const Names& payloads) {
  std::string all;
  for (const std::string& payload : payloads) all += field(number, payload);
  return all;
}

inline std::string integers(int number, const Sizes& values) {
  std::string all;
  for (const std::int64_t value : values) all += integer(number, value);
  return all;
}

inline std::string float_bytes(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

/// A TensorProto.
inline std::string tensor(std::string_view name, DType dtype, const Sizes& dims, const std::string& elements) {
  return integers(1, dims) + integer(2, static_cast<int>(dtype)) + field(8, name) + elements;
}

/// The elements of a TensorProto.
inline std::string external(std::string_view location, std::string_view offset = "0") {
  return field(13, field(1, "location") + field(2, location)) + field(13, field(1, "offset") + field(2, offset)) +
         integer(14, 1);
}

// The fields of a GraphProto.

inline std::string initializer(const std::string& tensor_proto) { return field(5, tensor_proto); }
inline std::string output(std::string_view name) { return field(12, field(1, name)); }

inline std::string input(std::string_view name, const Sizes& dims = {2}, const std::string& more = "") {
  std::string shape;
  for (const std::int64_t dim : dims) shape += field(1, integer(1, dim));
  return field(11, field(1, name) + field(2, field(1, integer(1, 1) + field(2, shape))) + more);
}

/// A NodeProto.
inline std::string node_proto(std::string_view op_type, const Names& inputs, const Names& outputs,
                              const std::string& more = "") {
  return fields(1, inputs) + fields(2, outputs) + field(4, op_type) + more;
}

inline std::string node(std::string_view op_type, const Names& inputs, const Names& outputs,
                        const std::string& more = "") {
  return field(1, node_proto(op_type, inputs, outputs, more));
}

// The fields of a NodeProto.

inline std::string attribute(std::string_view name, const std::string& value) {
  return field(5, field(1, name) + value);
}

inline std::string subgraph(std::string_view name, const std::string& graph) {
  return attribute(name, field(6, graph) + integer(20, 5));
}

/// A ModelProto.
inline std::string model(const std::string& graph, const std::string& more = "", int ir_version = 10) {
  return integer(1, ir_version) + field(7, graph) + field(8, integer(2, 17)) + more;
}

inline ir::Model import(std::string_view bytes, const onnx::ImportOptions& options = {}) {
  return onnx::import_bytes(std::as_bytes(std::span(bytes)), options);
}

}  // namespace minirt::test
