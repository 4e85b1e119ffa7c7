// The emulator catches the faults that it is there for. Each kernel here has a switch that plants one.
#include "cuda_emulator/emulator.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cuda/device/threads.cuh"
#include "cuda/kernels/device_array.h"

namespace minirt::test {
namespace {

using namespace kernels::cuda;

struct Arguments {
  const float* x;
  float* y;
  bool faulty;
};

using TestKernel = void (*)(Arguments);

struct Outcome {
  cudaError_t status;
  Floats y;
};

/// One block, on the input 0, 1, 2 and so on.
Outcome run(TestKernel kernel, bool faulty) {
  Floats counting(4 * kBlockThreads + 4);
  std::iota(counting.begin(), counting.end(), 0.0F);
  const DeviceArray x(DType::Float32, counting);
  const DeviceArray y(DType::Float32, Floats(kBlockThreads, 0));
  REQUIRE(launch_kernel(kernel, 1, kBlockThreads, kBlockThreads * sizeof(float4), {}, {x.data(), y.data(), faulty}) ==
          cudaSuccess);
  const cudaError_t status = cudaDeviceSynchronize();
  if (status != cudaSuccess) emulator::restart();
  return {status, y.floats()};
}

bool holds_nan(const Floats& values) {
  return std::ranges::any_of(values, [](float value) { return std::isnan(value); });
}

__global__ void reverse(Arguments arguments) {
  await_earlier_kernels();
  shared_memory<float>()[threadIdx.x] = arguments.x[threadIdx.x];
  if (!arguments.faulty) __syncthreads();
  arguments.y[threadIdx.x] = shared_memory<float>()[kBlockThreads - 1 - threadIdx.x];
}

TEST_CASE("a missing barrier before a read gives NaN") {
  const Floats y = run(reverse, false).y;
  CHECK(y.front() == kBlockThreads - 1);
  CHECK(y.back() == 0);
  CHECK(!holds_nan(y));
  CHECK(holds_nan(run(reverse, true).y));
}

__global__ void reverse_and_reuse(Arguments arguments) {
  reverse({arguments.x, arguments.y, false});
  if (!arguments.faulty) __syncthreads();
  shared_memory<float>()[threadIdx.x] = -1;
}

TEST_CASE("a missing barrier before a write gives the later value") {
  CHECK(std::ranges::count(run(reverse_and_reuse, false).y, -1.0F) == 0);
  CHECK(std::ranges::count(run(reverse_and_reuse, true).y, -1.0F) > 0);
}

__global__ void load_vector(Arguments arguments) {
  await_earlier_kernels();
  const float* first = arguments.x + 4 * threadIdx.x + (arguments.faulty ? 1 : 0);
  arguments.y[threadIdx.x] = read_global(reinterpret_cast<const float4*>(first)).w;
}

TEST_CASE("a misaligned vector load is a fault") {
  CHECK(run(load_vector, true).status == cudaErrorMisalignedAddress);
  const Outcome outcome = run(load_vector, false);
  CHECK(outcome.status == cudaSuccess);
  CHECK(outcome.y[1] == 7);
}

__global__ void copy_in_two_groups(Arguments arguments) {
  await_earlier_kernels();
  float4* own = shared_memory<float4>() + threadIdx.x;
  copy_async(own, arguments.x + 4 * threadIdx.x, threadIdx.x != 3);
  commit_copies();
  commit_copies();
  arguments.faulty ? await_copies<2>() : await_copies<1>();
  arguments.y[threadIdx.x] = own->y;
}

TEST_CASE("an asynchronous copy lands only at the wait that covers it") {
  CHECK(run(copy_in_two_groups, false).y[2] == 9);
  CHECK(run(copy_in_two_groups, false).y[3] == 0);
  CHECK(std::isnan(run(copy_in_two_groups, true).y[2]));
}

__global__ void exchange(Arguments arguments) {
  await_earlier_kernels();
  if (arguments.faulty && threadIdx.x == 5) return;
  arguments.y[threadIdx.x] = __shfl_xor_sync(kWholeWarp, arguments.x[threadIdx.x], 3);
}

TEST_CASE("a shuffle that a lane misses is a fault, and not a hang") {
  CHECK(run(exchange, true).status == cudaErrorLaunchFailure);
  CHECK(run(exchange, false).y[36] == 39);
}

__global__ void read_host(Arguments arguments) {
  static const float host = 1;
  await_earlier_kernels();
  arguments.y[threadIdx.x] = read_global(arguments.faulty ? &host : arguments.x);
}

__global__ void read_early(Arguments arguments) {
  if (!arguments.faulty) await_earlier_kernels();
  arguments.y[threadIdx.x] = read_global(arguments.x);
  await_earlier_kernels();
}

TEST_CASE("so is reading host memory, or reading before earlier kernels have finished") {
  CHECK(run(read_host, true).status == cudaErrorIllegalAddress);
  CHECK(run(read_host, false).status == cudaSuccess);
  CHECK(run(read_early, true).status == cudaErrorLaunchFailure);
  CHECK(run(read_early, false).status == cudaSuccess);
}

__global__ void count_threads(Arguments arguments) {
  static int host = 0;
  await_earlier_kernels();
  if (threadIdx.x == 0) *shared_memory<int>() = 0;
  __syncthreads();
  arguments.y[threadIdx.x] = static_cast<float>(atomicAdd(arguments.faulty ? &host : shared_memory<int>(), 1));
}

TEST_CASE("an atomic addition reaches shared memory, and not the host's") {
  CHECK(std::ranges::max(run(count_threads, false).y) == kBlockThreads - 1);
  CHECK(run(count_threads, true).status == cudaErrorIllegalAddress);
}

__global__ void take_a_number(Arguments arguments) {
  await_earlier_kernels();
  arguments.y[threadIdx.x] = shared_memory<float>()[0] = std::fmax(shared_memory<float>()[0], -1.0F) + 1;
}

TEST_CASE("threads run in a different order each time") {
  const Floats first = run(take_a_number, false).y;
  CHECK(!std::ranges::is_sorted(first));
  CHECK((first != run(take_a_number, false).y));
}

TEST_CASE("fresh device memory is NaN, and a copy may not leave its allocation") {
  void* memory = nullptr;
  REQUIRE(cudaMalloc(&memory, sizeof(float)) == cudaSuccess);
  float values[2] = {};
  CHECK(cudaMemcpy(values, memory, sizeof values, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);
  CHECK(cudaMemcpy(values, memory, sizeof(float), cudaMemcpyDeviceToHost) == cudaSuccess);
  CHECK(std::isnan(values[0]));
  CHECK(cudaFree(memory) == cudaSuccess);
}

}  // namespace
}  // namespace minirt::test
