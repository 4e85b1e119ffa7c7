// The bytes of a model, in a file or in memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "platform/files.h"

namespace minirt::onnx {

/// The bytes [begin, end).
struct ByteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const { return end - begin; }
};

/// Refers to the file or the memory that it is given. Of a file it holds only a small window.
class ByteSource {
 public:
  explicit ByteSource(std::string_view bytes) : size_(bytes.size()), window_(bytes) {}
  explicit ByteSource(const platform::InputFile& file) : file_(&file), size_(file.size()) {}
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;

  ByteRange all() const { return {0, size_}; }

  /// These fail beyond the end.
  std::uint8_t at(std::uint64_t offset);
  void read(std::uint64_t offset, std::span<std::byte> target) const;
  void append_to(std::string& target, ByteRange range) const;

 private:
  bool window_holds(std::uint64_t offset, std::uint64_t count) const;
  void require_within(std::uint64_t offset, std::uint64_t count) const;

  const platform::InputFile* file_ = nullptr;
  std::uint64_t size_;
  std::string buffer_;
  std::string_view window_;
  std::uint64_t window_offset_ = 0;
};

}  // namespace minirt::onnx
