// libFuzzer's entry point, compiled once for each target. An exception that escapes is a finding.
#include <cstddef>

#include "fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  minirt::fuzz::MINIRT_FUZZ_TARGET({data, size});
  return 0;
}
