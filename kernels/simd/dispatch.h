// The SIMD kernels that this CPU can run.
#pragma once

#include <span>

namespace minirt::kernels {

struct MatrixKernels;
struct VectorKernels;

/// All kernels of one instruction set.
struct InstructionSet {
  /// "avx512", "avx2", "sse2" or "neon".
  const char* name;
  const MatrixKernels& matrix;
  const VectorKernels& vector;
};

/// Those that both the CPU and the operating system support, fastest first. There is at least one.
std::span<const InstructionSet> supported_instruction_sets();

}  // namespace minirt::kernels
