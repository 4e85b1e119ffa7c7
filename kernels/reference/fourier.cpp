// A radix-2 transform for powers of two. Any other length becomes a convolution of such a size, by Bluestein's
// identity jk = (j² + k² - (k - j)²) / 2.
#include "reference/fourier.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <utility>

namespace minirt::kernels::reference {
namespace {

using std::int64_t;

/// Unlike std::complex, it multiplies without a library call for infinities.
struct Complex {
  double real = 0;
  double imaginary = 0;

  /// exp(-iπ * half_turns)
  static Complex turned(double half_turns) {
    return {std::cos(std::numbers::pi * half_turns), -std::sin(std::numbers::pi * half_turns)};
  }
  Complex conjugate() const { return {real, -imaginary}; }
  Complex operator+(Complex other) const { return {real + other.real, imaginary + other.imaginary}; }
  Complex operator-(Complex other) const { return {real - other.real, imaginary - other.imaginary}; }
  Complex operator*(double factor) const { return {real * factor, imaginary * factor}; }
  Complex operator*(Complex other) const {
    return {(real * other.real) - (imaginary * other.imaginary), (real * other.imaginary) + (imaginary * other.real)};
  }
};

/// The power of two at which a transform of `length` is computed.
int64_t working_length(int64_t length) {
  const auto points = static_cast<std::uint64_t>(length);
  return static_cast<int64_t>(std::has_single_bit(points) ? points : std::bit_ceil((2 * points) - 1));
}

/// Where the parts of a table start. The chirp and its spectrum are there only for Bluestein's way.
struct TableLayout {
  explicit TableLayout(int64_t length)
      : size(working_length(length)),
        chirp(size / 2),
        spectrum(chirp + length),
        end(size == length ? chirp : spectrum + size) {}

  int64_t size;
  int64_t chirp;
  int64_t spectrum;
  int64_t end;
};

void transform_power_of_two(Complex* data, int64_t size, const Complex* twiddles) {
  for (int64_t i = 1, reversed = 0; i < size; ++i) {
    int64_t bit = size / 2;
    for (; (reversed & bit) != 0; bit /= 2) reversed ^= bit;
    reversed |= bit;
    if (i < reversed) std::swap(data[i], data[reversed]);
  }
  for (int64_t half = 1; half < size; half *= 2) {
    const int64_t spacing = size / (2 * half);
    for (Complex* even = data; even != data + size; even += 2 * half) {
      for (int64_t k = 0; k < half; ++k) {
        const Complex odd = even[k + half] * twiddles[k * spacing];
        even[k + half] = even[k] - odd;
        even[k] = even[k] + odd;
      }
    }
  }
}

void transform(Complex* data, int64_t length, const Complex* table) {
  const TableLayout at(length);
  if (at.size == length) {
    transform_power_of_two(data, length, table);
    return;
  }
  for (int64_t i = 0; i < at.size; ++i) data[i] = i < length ? data[i] * table[at.chirp + i] : Complex{};
  transform_power_of_two(data, at.size, table);
  // Between two conjugations, the transform is its own inverse.
  for (int64_t i = 0; i < at.size; ++i) data[i] = (data[i] * table[at.spectrum + i]).conjugate();
  transform_power_of_two(data, at.size, table);
  for (int64_t i = 0; i < length; ++i) data[i] = data[i].conjugate() * table[at.chirp + i];
}

template <typename T>
Complex sample(const FourierParams& params, const T* signal, int64_t index) {
  const bool is_mirrored = params.input_is_one_side && index > params.length / 2;
  const int64_t source = is_mirrored ? params.length - index : index;
  if (source >= params.input_length) return {};
  const T* parts = signal + (source * params.inner * params.input_parts);
  const Complex value{parts[0], params.input_parts == 2 ? parts[1] : 0};
  return is_mirrored ? value.conjugate() : value;
}

/// A part of a transform that is below this is zero but for the rounding on the way. Zeros are common, as in the
/// imaginary parts at both ends of a real signal's spectrum, and the sign of noise there would turn a phase around.
double noise_floor(const Complex* signal, int64_t length) {
  constexpr double kRounding = 0x1p-49;
  double total = 0;
  for (int64_t i = 0; i < length; ++i) total += std::abs(signal[i].real) + std::abs(signal[i].imaginary);
  return std::isfinite(total) ? total * kRounding : 0;
}

/// A number that is all noise stays, since it has no phase to lose, and exporters' atan2 makes NaN of 0 / 0.
Complex without_noise(Complex value, double noise) {
  const bool lacks_real = std::abs(value.real) < noise;
  const bool lacks_imaginary = std::abs(value.imaginary) < noise;
  if (lacks_real == lacks_imaginary) return value;
  return lacks_real ? Complex{0, value.imaginary} : Complex{value.real, 0};
}

}  // namespace

int64_t fourier_table_size(int64_t length) { return 2 * TableLayout(length).end; }

int64_t fourier_scratch_size(int64_t length) { return 2 * working_length(length); }

void fill_fourier_table(int64_t length, double* table) {
  const TableLayout at(length);
  auto* values = reinterpret_cast<Complex*>(table);
  for (int64_t k = 0; k < at.chirp; ++k)
    values[k] = Complex::turned(static_cast<double>(k) / static_cast<double>(at.chirp));
  if (at.size == length) return;

  Complex* spectrum = values + at.spectrum;
  std::fill_n(spectrum, at.size, Complex{});
  for (int64_t k = 0; k < length; ++k) {
    const Complex chirp = Complex::turned(static_cast<double>(k * k % (2 * length)) / static_cast<double>(length));
    values[at.chirp + k] = chirp;
    spectrum[k] = spectrum[(at.size - k) % at.size] = chirp.conjugate() * (1 / static_cast<double>(at.size));
  }
  transform_power_of_two(spectrum, at.size, values);
}

template <typename T>
void fourier(const FourierParams& params, const double* table, const T* x, T* y, double* scratch, int64_t first,
             int64_t last) {
  auto* data = reinterpret_cast<Complex*>(scratch);
  const double divisor = params.inverse ? static_cast<double>(params.length) : 1;
  for (int64_t signal = first; signal < last; ++signal) {
    const int64_t outer = signal / params.inner;
    const int64_t inner = signal % params.inner;
    const T* input = x + (((outer * params.input_length * params.inner) + inner) * params.input_parts);
    for (int64_t i = 0; i < params.length; ++i) data[i] = sample(params, input, i);
    const double noise = noise_floor(data, params.length);
    transform(data, params.length, reinterpret_cast<const Complex*>(table));

    for (int64_t i = 0; i < params.output_length; ++i) {
      // The inverse is the transform read backwards, and scaled.
      const Complex value = without_noise(data[params.inverse ? (params.length - i) % params.length : i], noise);
      T* parts = y + (((((outer * params.output_length) + i) * params.inner) + inner) * params.output_parts);
      parts[0] = static_cast<T>(value.real / divisor);
      if (params.output_parts == 2) parts[1] = static_cast<T>(value.imaginary / divisor);
    }
  }
}

template void fourier(const FourierParams&, const double*, const float*, float*, double*, int64_t, int64_t);
template void fourier(const FourierParams&, const double*, const double*, double*, double*, int64_t, int64_t);

}  // namespace minirt::kernels::reference
