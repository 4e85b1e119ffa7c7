// Protobuf's wire format, for what generated code cannot do: step over a field without reading it, and reach a field
// that is newer than the compiled schema.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "onnx/byte_source.h"

namespace minirt::onnx {

struct Field {
  int number = 0;
  /// Whether it holds a string, a message or a packed list.
  bool is_delimited = false;
  /// Of a varint.
  std::uint64_t value = 0;
  /// What follows the tag and any length.
  ByteRange payload;
  ByteRange whole;
};

/// Reads the head of the first field of `rest`. Fails if it is malformed or does not end within `rest`.
Field read_field(ByteSource& source, ByteRange rest);

/// Removes every delimited field `number` from a serialized message, and returns their payloads.
std::vector<std::string> take_fields(std::string& message, int number);

std::string encode_varint(std::uint64_t value);
std::string encode_field(int number, std::uint64_t value);
std::string encode_field(int number, std::string_view payload);

/// Appends the head of a delimited field whose payload is yet to be appended; end_field() takes the result.
std::size_t begin_field(std::string& message, int number);
void end_field(std::string& message, std::size_t payload_offset);

/// The largest message that protobuf reads or writes.
inline constexpr std::uint64_t kLargestMessage = INT32_MAX - 16;

}  // namespace minirt::onnx
