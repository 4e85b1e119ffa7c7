// One kernel for all functions of one or two tensors. It is bound by memory, so the function is a run-time choice.
#include "cuda/device/functions.cuh"
#include "cuda/device/threads.cuh"
#include "cuda/elementwise.h"

namespace minirt::kernels::cuda {
namespace {

struct Input {
  Source tensor;
  /// Whether one element serves all lanes of a vector.
  bool repeats;
};

struct MapArguments {
  Loops<3> loops;
  Input a;
  /// Absent for a unary function.
  Input b;
  Target y;
  BinaryOp op;
  Unary function;
};

template <int kLanes>
__global__ void __launch_bounds__(kBlockThreads) map_kernel(const __grid_constant__ MapArguments arguments) {
  await_earlier_kernels();
  if (thread_number() >= arguments.loops.count()) return;
  const Offsets<3> at = arguments.loops.locate(thread_number());
  auto values = gather_or_repeat<kLanes>(arguments.a.tensor, Offsets<1>{at[1]}, arguments.a.repeats);
  if (arguments.b.tensor.data != nullptr) {
    const auto b = gather_or_repeat<kLanes>(arguments.b.tensor, Offsets<1>{at[2]}, arguments.b.repeats);
    values.each(
        [&](int i, int lane) { values.at[i][lane] = combine(arguments.op, values.at[i][lane], b.at[i][lane]); });
  }
  apply(arguments.function, values);
  scatter(arguments.y, Offsets<1>{at[0]}, values);
}

}  // namespace

cudaError_t binary(BinaryOp op, const Unary& activation, const LoopNest& loops, Source a, Source b, Target y,
                   Stream stream) {
  const auto repeats = [&](int operand) { return loops.stride[operand][loops.depth - 1] == 0; };
  const auto contiguous = [&](int operand, Source tensor) {
    return allows_vectors(tensor, kVector) && steps_in_vectors(loops, operand, kVector);
  };
  const bool vectors =
      contiguous(0, y) && (repeats(1) || contiguous(1, a)) && (b.data == nullptr || repeats(2) || contiguous(2, b));
  const MapArguments arguments{
      in_steps_of(vectors ? kVector : 1, loops), {a, repeats(1)}, {b, repeats(2)}, y, op, activation};
  return launch_threads(vectors ? map_kernel<kVector> : map_kernel<1>, arguments.loops.count(), stream, arguments);
}

cudaError_t unary(const Unary& function, const LoopNest& loops, Source x, Target y, Stream stream) {
  return binary(BinaryOp::Add, function, loops, x, {}, y, stream);
}

}  // namespace minirt::kernels::cuda
