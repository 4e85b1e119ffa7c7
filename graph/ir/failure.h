// How code that handles models words its messages, and refuses a model.
#pragma once

#include "platform/failure.h"
#include "platform/text.h"

namespace minirt::ir {

using platform::current_error;
using platform::describe_bytes;
using platform::fail;
using platform::Failure;
using platform::rethrow_within;
using platform::text;

/// Fails with ErrorCode::InvalidModel. The message states the cause; callers further up add the node and the file.
template <typename... Pieces>
void require(bool condition, const Pieces&... message) {
  if (!condition) [[unlikely]] {
    platform::throw_failure(ErrorCode::InvalidModel, {platform::TextPiece(message)...});
  }
}

}  // namespace minirt::ir
