#include "onnx/wire.h"

#include <utility>

#include "ir/failure.h"

namespace minirt::onnx {
namespace {

enum WireType : std::uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

/// A length is padded to this many bytes, so that it can be filled in afterwards.
constexpr std::size_t kPaddedLength = 5;

[[noreturn]] void fail_as_damaged(std::uint64_t offset) {
  ir::fail(ErrorCode::InvalidModel, "the file is damaged at byte ", offset);
}

[[noreturn]] void fail_on_overrun(const ByteSource& source, ByteRange rest) {
  if (rest.end != source.all().end) fail_as_damaged(rest.begin);
  ir::fail(ErrorCode::InvalidModel, "the file is truncated: it ends early, after ", rest.end, " bytes");
}

std::uint64_t read_varint(ByteSource& source, ByteRange& rest) {
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    if (rest.size() == 0) fail_on_overrun(source, rest);
    const std::uint64_t byte = source.at(rest.begin++);
    value |= (byte & 0x7fU) << shift;
    if (byte < 0x80U) return value;
  }
  fail_as_damaged(rest.begin);
}

std::string encode_tag(int number, WireType type) {
  return encode_varint(static_cast<std::uint64_t>(number) << 3U | type);
}

}  // namespace

Field read_field(ByteSource& source, ByteRange rest) {
  const std::uint64_t begin = rest.begin;
  const std::uint64_t tag = read_varint(source, rest);
  if (tag < 8 || tag > UINT32_MAX) fail_as_damaged(begin);
  Field field{.number = static_cast<int>(tag >> 3U), .is_delimited = (tag & 7U) == kDelimited};
  std::uint64_t length = 0;
  switch (tag & 7U) {
    case kVarint:
      field.value = read_varint(source, rest);
      break;
    case kDelimited:
      length = read_varint(source, rest);
      break;
    case kFixed64:
      length = 8;
      break;
    case kFixed32:
      length = 4;
      break;
    default:
      fail_as_damaged(begin);
  }
  if (length > rest.size()) fail_on_overrun(source, rest);
  field.payload = {rest.begin, rest.begin + length};
  field.whole = {begin, field.payload.end};
  return field;
}

std::vector<std::string> take_fields(std::string& message, int number) {
  ByteSource source(message);
  std::vector<std::string> taken;
  std::string kept;
  for (ByteRange rest = source.all(); rest.size() > 0;) {
    const Field field = read_field(source, rest);
    rest.begin = field.whole.end;
    if (field.number == number && field.is_delimited) {
      source.append_to(taken.emplace_back(), field.payload);
    } else {
      source.append_to(kept, field.whole);
    }
  }
  message = std::move(kept);
  return taken;
}

std::string encode_varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80U; value >>= 7U) bytes += static_cast<char>(value | 0x80U);
  bytes += static_cast<char>(value);
  return bytes;
}

std::string encode_field(int number, std::uint64_t value) { return encode_tag(number, kVarint) + encode_varint(value); }

std::string encode_field(int number, std::string_view payload) {
  return ir::text(encode_tag(number, kDelimited), encode_varint(payload.size()), payload);
}

std::size_t begin_field(std::string& message, int number) {
  message += encode_tag(number, kDelimited);
  message.append(kPaddedLength, '\0');
  return message.size();
}

void end_field(std::string& message, std::size_t payload_offset) {
  std::size_t length = message.size() - payload_offset;
  for (std::size_t back = kPaddedLength; back > 0; --back, length >>= 7U) {
    message[payload_offset - back] = static_cast<char>((length & 0x7fU) | (back > 1 ? 0x80U : 0));
  }
}

}  // namespace minirt::onnx
