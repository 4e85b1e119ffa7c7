// The SIMD kernels that this CPU can run.
#pragma once

#include <span>

namespace minirt::kernels {

struct IntegerKernels;
struct MatrixKernels;
struct VectorKernels;

/// All kernels of one instruction set.
struct InstructionSet {
  /// "avx512", "avx2", "sse2" or "neon".
  const char* name;
  const MatrixKernels& matrix;
  const VectorKernels& vector;
};

/// Those that both the CPU and the operating system support, fastest first. There is at least one, unless the
/// build leaves some out.
std::span<const InstructionSet> supported_instruction_sets();

/// The kernels for 8-bit tensors, fastest first. Each name is that of an instruction set, perhaps followed by an
/// extension: "avx2_vnni". They are no part of InstructionSet, so that a build without their operators drops them.
std::span<const IntegerKernels> supported_integer_kernels();

}  // namespace minirt::kernels
