// How an edit fails.
#pragma once

#include "ir/failure.h"

namespace minirt::edit {

template <typename... Pieces>
[[noreturn]] void refuse(const Pieces&... reason) {
  ir::fail(ErrorCode::InvalidArgument, reason...);
}

}  // namespace minirt::edit
