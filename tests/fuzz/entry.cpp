// libFuzzer's entry point, compiled once for each target. An exception that escapes is a finding.
#include <doctest/doctest.h>

#include <cstddef>
#include <ctime>

#include "fuzz/targets.h"

// NOLINTBEGIN(readability-identifier-naming)

/// A freed block is reused soon, which keeps the heap in the CPU's caches. ASAN_OPTIONS=malloc_context_size=30 brings
/// back the stacks that allocated and freed it.
extern "C" __attribute__((visibility("default"))) const char* __asan_default_options() {
  return "quarantine_size_mb=1:thread_local_quarantine_size_kb=64:malloc_context_size=0:allocator_release_to_os_"
         "interval_ms=-1:handle_sigill=1";
}

/// The tests' helpers use doctest's assertions, which need a context.
extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  static doctest::Context context;
  context.setAsDefaultForAssertsOutOfTestCases();
  return 0;
}

/// A slow input is tried, but not kept, since its descendants would take most of the time.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  constexpr std::clock_t kLongestKept = CLOCKS_PER_SEC / 40;
  const std::clock_t start = std::clock();
  minirt::fuzz::MINIRT_FUZZ_TARGET({data, size});
  return std::clock() - start > kLongestKept ? -1 : 0;
}

// NOLINTEND(readability-identifier-naming)
