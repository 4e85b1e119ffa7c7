// Compiled with -mavx2, so it must use no inline function that other files share.
#include "api/cache/xxh3.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace minirt::runtime {

Hash128 xxh3_with_avx2(const void* data, std::size_t size) {
  const XXH128_hash_t hash = XXH3_128bits(data, size);
  return {hash.low64, hash.high64};
}

}  // namespace minirt::runtime
