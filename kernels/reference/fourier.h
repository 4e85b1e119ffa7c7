// The discrete Fourier transform of any length in O(n log n), computed in float64. A result that is real, or
// imaginary, is exactly so.
#pragma once

#include <cstdint>

namespace minirt::kernels::reference {

/// The input and the output are dense [outer][their length][inner][their parts], with 1 part for real numbers and 2
/// for complex ones. The input is cut or padded with zeros to `length`; the output is the start of the transform.
struct FourierParams {
  std::int64_t length = 1;
  std::int64_t inner = 1;
  std::int64_t input_length = 1;
  std::int64_t input_parts = 1;
  std::int64_t output_length = 1;
  std::int64_t output_parts = 2;
  bool inverse = false;
  /// Whether the input is the first half of a real signal's spectrum, which mirrors into the second.
  bool input_is_one_side = false;
};

/// Sizes count doubles.
std::int64_t fourier_table_size(std::int64_t length);
std::int64_t fourier_scratch_size(std::int64_t length);
void fill_fourier_table(std::int64_t length, double* table);

/// Transforms the signals [first, last) of outer * inner. T is float or double.
template <typename T>
void fourier(const FourierParams& params, const double* table, const T* x, T* y, double* scratch, std::int64_t first,
             std::int64_t last);

}  // namespace minirt::kernels::reference
