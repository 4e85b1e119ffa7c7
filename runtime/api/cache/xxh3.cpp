#include "api/cache/xxh3.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace minirt::runtime {

Hash128 xxh3(const void* data, std::size_t size) {
  const XXH128_hash_t hash = XXH3_128bits(data, size);
  return {hash.low64, hash.high64};
}

}  // namespace minirt::runtime
