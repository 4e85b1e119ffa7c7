// CUDA C++, and the functions of kernels/cuda/hardware/simt.cuh, for the host compiler. Their contracts are there.
#pragma once

#include <cuda_runtime_api.h>

#include <cmath>
#include <cstdint>

#include "cuda/launch.h"
#include "cuda_emulator/block.h"
#include "cuda_emulator/byte_instructions.h"
#include "cuda_emulator/device_memory.h"
#include "cuda_emulator/emulator.h"
#include "cuda_emulator/instructions.h"

// NOLINTBEGIN(readability-identifier-naming): these are CUDA's names.

#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define MINIRT_NOINLINE __attribute__((noinline))

using dim3 = minirt::emulator::Extent;

struct alignas(16) float4 {
  float x, y, z, w;
};

inline const dim3& threadIdx = minirt::emulator::position.thread;
inline const dim3& blockIdx = minirt::emulator::position.block;
inline const dim3& gridDim = minirt::emulator::position.grid;

inline int min(int a, int b) { return a < b ? a : b; }

inline void __syncthreads() { minirt::emulator::block_barrier(false); }
inline int __syncthreads_or(int vote) { return minirt::emulator::block_barrier(vote != 0) ? 1 : 0; }
inline float __shfl_xor_sync(unsigned /*whole_warp*/, float value, int mask) {
  return minirt::emulator::shuffle_xor(value, mask);
}

/// Only one thread runs at a time, so memory is always in order.
inline void __threadfence() {}
inline unsigned atomicInc(unsigned* address, unsigned largest) {
  if (!minirt::emulator::may_access_global(address, sizeof *address)) return 0;
  const unsigned old = *address;
  *address = old >= largest ? 0 : old + 1;
  return old;
}

/// On shared memory too.
inline int atomicAdd(int* address, int value) {
  using namespace minirt::emulator;
  if (!is_in_shared_memory(address) && !may_access_global(address, sizeof *address)) return 0;
  return (*address += value) - value;
}

template <typename T>
T atomicMax(T* address, T value) {
  if (!minirt::emulator::may_access_global(address, sizeof *address)) return 0;
  const T old = *address;
  if (value > old) *address = value;
  return old;
}

template <typename T>
T atomicCAS(T* address, T expected, T value) {
  if (!minirt::emulator::may_access_global(address, sizeof *address)) return 0;
  const T old = *address;
  if (old == expected) *address = value;
  return old;
}

// NOLINTEND(readability-identifier-naming)

namespace minirt::kernels::cuda {

enum class Half : std::uint16_t {};

template <typename Arguments>
cudaError_t launch_kernel(void (*kernel)(Arguments), dim3 grid, int threads, int shared_bytes, Stream stream,
                          const Arguments& arguments) {
  static_assert(sizeof arguments <= 4096, "a kernel's parameters are limited to 4 KB");
  return emulator::enqueue({grid, threads, shared_bytes, [=] { kernel(arguments); }}, stream.handle);
}

using emulator::await_earlier_kernels;
using emulator::commit_copies;
using emulator::copy_async;
using emulator::load_matrices;
using emulator::load_matrices_transposed;
using emulator::multiply_matrices;

template <typename T>
T* shared_memory() {
  return reinterpret_cast<T*>(emulator::position.shared_memory);
}

template <typename T>
T read_global(const T* address) {
  return emulator::may_access_global(address, alignof(T)) ? *address : T{};
}

template <typename T>
void write_global(T* address, const T& value) {
  if (emulator::may_access_global(address, alignof(T))) *address = value;
}

inline float4 read_coherent(const float4* address) { return read_global(address); }

inline float to_float(Half value) { return emulator::half_values[static_cast<std::uint16_t>(value)]; }
inline Half to_half(float value) { return static_cast<Half>(Float16(value).bits); }
inline std::uint32_t to_half_pair(float low, float high) {
  return std::uint32_t{Float16(low).bits} | (std::uint32_t{Float16(high).bits} << 16U);
}

inline float fast_exp(float x) { return std::exp(x); }
inline float fast_divide(float a, float b) { return a / b; }
inline float fast_rsqrt(float x) { return 1 / std::sqrt(x); }

// No compiler fuses across a volatile.
inline float unfused_product(float a, float b) {
  const volatile float product = a * b;
  return product;
}
inline float unfused_sum(float a, float b) { return a + b; }

inline std::uint32_t bits_of_float(float value) { return __builtin_bit_cast(std::uint32_t, value); }
inline float float_of_bits(std::uint32_t bits) { return __builtin_bit_cast(float, bits); }

using emulator::dot_bytes;
using emulator::larger_bytes;
using emulator::pick_bytes;

template <bool kSignedA>
void multiply_byte_matrices(int* sums, const std::uint32_t (&a)[4], std::uint32_t b_low, std::uint32_t b_high) {
  emulator::multiply_byte_matrices(kSignedA, sums, a, b_low, b_high);
}

inline void keep_in_register(int& /*value*/) {}

inline void copy_async_or_fill(void* to, const void* from, bool exists, std::uint32_t word) {
  copy_async(to, from, exists);
  if (!exists) emulator::fill_last_copy(static_cast<std::uint8_t>(word));
}

inline int read_lane(int value, int lane) {
  const int mask = (lane ^ static_cast<int>(threadIdx.x)) % 32;
  return __builtin_bit_cast(int, emulator::shuffle_xor(__builtin_bit_cast(float, value), mask));
}

template <int kPending>
void await_copies() {
  emulator::await_copies(kPending);
}

}  // namespace minirt::kernels::cuda
