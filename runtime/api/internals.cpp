#include "api/internals.h"

#include <new>

namespace minirt {

Error with_origin(Error error, std::string_view origin) noexcept {
  try {
    if (!origin.empty()) error.message.insert(0, ir::text(origin, ": "));
  } catch (const std::bad_alloc&) {
    return error;  // The cause alone is better than nothing.
  }
  return error;
}

}  // namespace minirt
