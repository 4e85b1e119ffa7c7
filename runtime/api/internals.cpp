#include "api/internals.h"

#include <new>

namespace minirt {

std::span<const std::byte> model_bytes(const void* data, std::size_t size) {
  if (data == nullptr && size > 0) ir::fail(ErrorCode::InvalidArgument, "the model's data is null");
  return {static_cast<const std::byte*>(data), size};
}

void throw_if_failed(const Status& status) {
  if (!status) throw ir::Failure(status.error());
}

Error with_origin(Error error, std::string_view origin) noexcept {
  try {
    if (!origin.empty()) error.message.insert(0, ir::text(origin, ": "));
  } catch (const std::bad_alloc&) {
    return error;  // The cause alone is better than nothing.
  }
  return error;
}

}  // namespace minirt
