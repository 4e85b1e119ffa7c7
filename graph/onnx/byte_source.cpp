#include "onnx/byte_source.h"

#include <algorithm>
#include <cstring>

#include "ir/failure.h"

namespace minirt::onnx {
namespace {

constexpr std::uint64_t kWindowSize = 8192;

}  // namespace

bool ByteSource::window_holds(std::uint64_t offset, std::uint64_t count) const {
  return offset >= window_offset_ && offset - window_offset_ + count <= window_.size();
}

void ByteSource::require_within(std::uint64_t offset, std::uint64_t count) const {
  ir::require(offset <= size_ && count <= size_ - offset, "data lies beyond the end of the file");
}

std::uint8_t ByteSource::at(std::uint64_t offset) {
  require_within(offset, 1);
  if (!window_holds(offset, 1)) {
    window_ = {};
    buffer_.resize(std::min(kWindowSize, size_ - offset));
    file_->read(offset, std::as_writable_bytes(std::span(buffer_)));
    window_ = buffer_;
    window_offset_ = offset;
  }
  return static_cast<std::uint8_t>(window_[offset - window_offset_]);
}

void ByteSource::read(std::uint64_t offset, std::span<std::byte> target) const {
  require_within(offset, target.size());
  if (target.empty()) return;
  if (window_holds(offset, target.size())) {
    std::memcpy(target.data(), window_.data() + (offset - window_offset_), target.size());
  } else {
    file_->read(offset, target);
  }
}

void ByteSource::append_to(std::string& target, ByteRange range) const {
  require_within(range.begin, range.size());
  target.resize(target.size() + range.size());
  read(range.begin, std::as_writable_bytes(std::span(target).last(range.size())));
}

}  // namespace minirt::onnx
