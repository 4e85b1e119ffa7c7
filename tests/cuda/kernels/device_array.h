// Test data in device memory. The kernel tests use only the CUDA runtime, so they run on the emulator and on a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "cuda/launch.h"
#include "params/elementwise.h"
#include "params/window.h"
#include "support/numbers.h"

namespace minirt::test {

namespace cuda = kernels::cuda;
using Floats = std::vector<float>;
using std::int64_t;

inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

/// Throws unless the call, and everything queued before it, succeeded.
void complete(cudaError_t status);

cuda::Stream test_stream();

/// An allocation of its own that ends with its last element. No elements give a null pointer.
class DeviceArray {
 public:
  /// `misalignment` counts the elements by which it starts after an aligned address.
  DeviceArray(DType dtype, std::span<const std::byte> bytes, int64_t misalignment = 0);
  /// Stored as float32 or float16.
  DeviceArray(DType dtype, const Floats& values, int64_t misalignment = 0);
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray();

  operator cuda::Source() const { return {data_, dtype_}; }
  operator cuda::Target() const { return {data_, dtype_}; }
  template <typename T = float>
  T* data() const {
    return static_cast<T*>(data_);
  }

  std::vector<std::byte> bytes() const;
  Floats floats() const;
  /// As difference(), allowing for the rounding to float16.
  std::string difference_from(const Floats& expected) const;

 private:
  DType dtype_;
  std::size_t size_;
  void* allocation_ = nullptr;
  void* data_ = nullptr;
};

template <typename T>
T one_of(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random.integer(0, static_cast<int64_t>(choices.size()) - 1)];
}

inline DType any_float_type(Random& random) { return one_of(random, {DType::Float32, DType::Float16}); }

/// Mostly 0, so that kernels take their vector paths too.
inline int64_t any_misalignment(Random& random) { return random.chance(0.85F) ? 0 : one_of(random, {1, 2, 4}); }

/// Signed numbers that float16 holds exactly.
Floats exact_halves(Random& random, int64_t count);

/// The elements from the first of `rows` rows to the last.
inline int64_t span_of(int64_t rows, int64_t columns, int64_t stride) { return (rows - 1) * stride + columns; }

/// Rows of exact_halves(), with NaN in the gaps.
Floats rows_with_gaps(Random& random, int64_t rows, int64_t columns, int64_t stride);

/// Of one to three dimensions, and without pixel strides.
kernels::Window random_window(Random& random, bool transposed);
int64_t input_pixels(const kernels::Window& window);

kernels::Epilogue random_epilogue(Random& random);

}  // namespace minirt::test
