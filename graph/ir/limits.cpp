#include "ir/limits.h"

#include "ir/failure.h"
#include "ir/memory.h"

namespace minirt::ir {

void require_memory(std::string_view what, double bytes) {
  const auto limit = static_cast<double>(memory_limit());
  if (bytes <= limit) return;
  fail(ErrorCode::OutOfMemory, what, " would need ", describe_bytes(bytes), ", and the memory limit is ",
       describe_bytes(limit));
}

}  // namespace minirt::ir
