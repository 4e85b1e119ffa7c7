// Cast between any two element types, by way of a number that holds every element exactly.
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cuda/device/threads.cuh"
#include "cuda/elementwise.h"
#include "cuda/indexing.h"

namespace minirt::kernels::cuda {
namespace {

struct ConvertArguments {
  Loops<3> loops;
  Source x;
  Target y;
};

/// An element both as a real number and, if it is an integer, as its bits extended to 64.
struct Number {
  double real;
  std::uint64_t bits;
  bool is_integer;
  bool is_negative;
};

template <typename To, typename From>
__device__ To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <typename T>
__device__ Number number_of(T value) {
  if constexpr (std::is_integral_v<T>) {
    const auto real = static_cast<double>(value);
    return {real, static_cast<std::uint64_t>(value), true, real < 0};
  } else {
    return {value, 0, false, value < 0};
  }
}

__device__ Number load(Source x, int offset) {
  const auto element = [&](auto type) { return read_global(static_cast<const decltype(type)*>(x.data) + offset); };
  // clang-format off
  switch (x.dtype) {
    case DType::Float16:  return number_of(to_float(element(Half{})));
    case DType::BFloat16: return number_of(same_bits<float>(std::uint32_t{element(std::uint16_t{})} << 16));
    case DType::Float32:  return number_of(element(float{}));
    case DType::Float64:  return number_of(element(double{}));
    case DType::Bool:     return number_of(element(std::uint8_t{}) != 0);
    case DType::Int8:     return number_of(element(std::int8_t{}));
    case DType::Int16:    return number_of(element(std::int16_t{}));
    case DType::Int32:    return number_of(element(std::int32_t{}));
    case DType::Int64:    return number_of(element(std::int64_t{}));
    case DType::UInt8:    return number_of(element(std::uint8_t{}));
    case DType::UInt16:   return number_of(element(std::uint16_t{}));
    case DType::UInt32:   return number_of(element(std::uint32_t{}));
    default:              return number_of(element(std::uint64_t{}));
  }
  // clang-format on
}

/// Rounded once, which a 64-bit integer is not by way of a double.
__device__ float as_float(const Number& number) {
  if (!number.is_integer) return static_cast<float>(number.real);
  return number.is_negative ? static_cast<float>(static_cast<std::int64_t>(number.bits))
                            : static_cast<float>(number.bits);
}

__device__ std::uint16_t as_bfloat16(const Number& number) {
  const auto bits = same_bits<std::uint32_t>(as_float(number));
  const bool is_nan = number.real != number.real;
  return static_cast<std::uint16_t>((is_nan ? bits | 0x400000U : bits + 0x7fffU + ((bits >> 16) & 1U)) >> 16);
}

/// Integers wrap round, real numbers saturate, and NaN is 0.
template <typename T>
__device__ T as_integer(const Number& number, T least, T most) {
  if (number.is_integer) return static_cast<T>(number.bits);
  if (number.real >= static_cast<double>(most)) return most;
  if (number.real > static_cast<double>(least)) return static_cast<T>(number.real);
  return number.is_negative ? least : 0;
}

__device__ void store(Target y, int offset, const Number& number) {
  const auto put = [&](auto value) { write_global(static_cast<decltype(value)*>(y.data) + offset, value); };
  const auto as_int32 = [&] { return as_integer<std::int32_t>(number, INT32_MIN, INT32_MAX); };
  // clang-format off
  switch (y.dtype) {
    case DType::Float16:  return put(to_half(as_float(number)));
    case DType::BFloat16: return put(as_bfloat16(number));
    case DType::Float32:  return put(as_float(number));
    case DType::Float64:  return put(number.real);
    case DType::Bool:     return put(number.real != 0);
    case DType::Int8:
    case DType::UInt8:    return put(static_cast<std::uint8_t>(as_int32()));
    case DType::Int16:
    case DType::UInt16:   return put(static_cast<std::uint16_t>(as_int32()));
    case DType::Int32:    return put(as_int32());
    case DType::UInt32:   return put(as_integer<std::uint32_t>(number, 0, UINT32_MAX));
    case DType::Int64:    return put(as_integer<std::int64_t>(number, INT64_MIN, INT64_MAX));
    default:              return put(as_integer<std::uint64_t>(number, 0, UINT64_MAX));
  }
  // clang-format on
}

__global__ void __launch_bounds__(kBlockThreads) convert_kernel(const __grid_constant__ ConvertArguments arguments) {
  await_earlier_kernels();
  if (thread_number() >= arguments.loops.count()) return;
  const Offsets<3> at = arguments.loops.locate(thread_number());
  store(arguments.y, at[0], load(arguments.x, at[1]));
}

}  // namespace

cudaError_t convert(const LoopNest& loops, Source x, Target y, Stream stream) {
  const ConvertArguments arguments{in_steps_of(1, loops), x, y};
  return launch_threads(convert_kernel, arguments.loops.count(), stream, arguments);
}

}  // namespace minirt::kernels::cuda
