// Asks the CPU what it supports. This file alone in its folder is compiled once, for the baseline.
#include "simd/dispatch.h"

#include <vector>

namespace minirt::kernels {

#define MINIRT_DECLARE_KERNELS(isa)      \
  namespace isa {                        \
  const MatrixKernels& matrix_kernels(); \
  const VectorKernels& vector_kernels(); \
  }
MINIRT_DECLARE_KERNELS(avx512)
MINIRT_DECLARE_KERNELS(avx2)
MINIRT_DECLARE_KERNELS(sse2)
MINIRT_DECLARE_KERNELS(neon)

namespace {

// A table is fetched only once its instruction set is known to work, since even that function is compiled for it.
std::vector<InstructionSet> detect_instruction_sets() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  // These built-ins also check that the operating system saves the wide registers.
  __builtin_cpu_init();
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512vl");
  if (has_avx512) sets.push_back({"avx512", avx512::matrix_kernels(), avx512::vector_kernels()});
  if (has_avx2) sets.push_back({"avx2", avx2::matrix_kernels(), avx2::vector_kernels()});
  sets.push_back({"sse2", sse2::matrix_kernels(), sse2::vector_kernels()});
#else
  sets.push_back({"neon", neon::matrix_kernels(), neon::vector_kernels()});
#endif
  return sets;
}

}  // namespace

std::span<const InstructionSet> supported_instruction_sets() {
  static const std::vector<InstructionSet> sets = detect_instruction_sets();
  return sets;
}

}  // namespace minirt::kernels
