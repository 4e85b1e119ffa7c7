// One element to a thread, with the same arithmetic as reference::convert_quantized().
#include <cstdint>

#include "cuda/device/threads.cuh"
#include "cuda/device/values.cuh"
#include "cuda/quantization.h"

namespace minirt::kernels::cuda {
namespace {

struct QuantizationArguments {
  Loops<3> loops;
  QuantizationData data;
  bool shares_zero_point;
  DType quantized;
  DType real;
};

__device__ std::int32_t zero_point_at(const QuantizationArguments& arguments, int slot) {
  const std::int32_t* zero_points = arguments.data.zero_point;
  return zero_points == nullptr ? 0 : read_global(zero_points + (arguments.shares_zero_point ? 0 : slot));
}

__device__ std::int64_t read_quantized(const void* x, DType dtype, int offset) {
  const auto element = [&](auto type) { return read_global(static_cast<const decltype(type)*>(x) + offset); };
  // clang-format off
  switch (dtype) {
    case DType::Int8:   return element(std::int8_t{});
    case DType::UInt8:  return element(std::uint8_t{});
    case DType::Int16:  return element(std::int16_t{});
    case DType::UInt16: return element(std::uint16_t{});
    default:            return element(std::int32_t{});
  }
  // clang-format on
}

__global__ void __launch_bounds__(kBlockThreads)
    quantize_kernel(const __grid_constant__ QuantizationArguments arguments) {
  await_earlier_kernels();
  if (thread_number() >= arguments.loops.count()) return;
  const Offsets<3> at = arguments.loops.locate(thread_number());
  const QuantizationData& data = arguments.data;
  const bool is_byte = arguments.quantized == DType::Int8 || arguments.quantized == DType::UInt8;
  const float count = is_byte ? 256 : 65536;
  const float least = arguments.quantized == DType::Int8 || arguments.quantized == DType::Int16 ? -count / 2 : 0;
  const float rounded = rintf(read_global(static_cast<const float*>(data.x) + at[1]) / read_global(data.scale + at[2]));
  const float shifted = rounded + static_cast<float>(zero_point_at(arguments, at[2]));
  const auto result = static_cast<int>(fminf(fmaxf(shifted, least), least + count - 1));
  if (is_byte) {
    write_global(static_cast<std::uint8_t*>(data.y) + at[0], static_cast<std::uint8_t>(result));
  } else {
    write_global(static_cast<std::uint16_t*>(data.y) + at[0], static_cast<std::uint16_t>(result));
  }
}

__global__ void __launch_bounds__(kBlockThreads)
    dequantize_kernel(const __grid_constant__ QuantizationArguments arguments) {
  await_earlier_kernels();
  if (thread_number() >= arguments.loops.count()) return;
  const Offsets<3> at = arguments.loops.locate(thread_number());
  const QuantizationData& data = arguments.data;
  const std::int64_t centred = read_quantized(data.x, arguments.quantized, at[1]) - zero_point_at(arguments, at[2]);
  const Values<1, 1> real{{{static_cast<float>(centred) * read_global(data.scale + at[2])}}};
  scatter(Target{data.y, arguments.real}, Offsets<1>{at[0]}, real);
}

}  // namespace

cudaError_t convert_quantized(const QuantizationParams& params, const QuantizationData& data, DType real_type,
                              Stream stream) {
  const QuantizationArguments arguments{in_steps_of(1, params.loops), data, params.shares_zero_point, params.quantized,
                                        real_type};
  return launch_threads(params.step == QuantizationStep::Quantize ? quantize_kernel : dequantize_kernel,
                        arguments.loops.count(), stream, arguments);
}

}  // namespace minirt::kernels::cuda
