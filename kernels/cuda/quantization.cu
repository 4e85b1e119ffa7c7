// The same arithmetic as reference::convert_quantized(). A thread has sixteen bytes where a row shares its scale, and
// otherwise one element.
#include <cstdint>

#include "cuda/device/threads.cuh"
#include "cuda/device/words.cuh"
#include "cuda/integer/bytes.cuh"
#include "cuda/quantization.h"

namespace minirt::kernels::cuda {
namespace {

template <typename Walk>
struct QuantizationArguments {
  __device__ std::int32_t zero_point(int slot) const {
    return data.zero_point == nullptr ? 0 : read_global(data.zero_point + (shares_zero_point ? 0 : slot));
  }

  Walk walk;
  QuantizationData data;
  bool shares_zero_point;
  DType quantized;
  DType real;
  DType precision;
};

using RowConversion = QuantizationArguments<BytePieces>;
using ElementConversion = QuantizationArguments<Loops<3>>;

template <QuantizationStep kStep>
__global__ void __launch_bounds__(kBlockThreads) convert_bytes_kernel(const __grid_constant__ RowConversion arguments) {
  await_earlier_kernels();
  if (thread_number() >= arguments.walk.count()) return;
  const auto [at, count] = arguments.walk.locate(thread_number());
  const QuantizationData& data = arguments.data;
  const std::uint8_t flip = arguments.quantized == DType::Int8 ? kByteSign : 0;
  const ByteCode code{read_global(data.scale + at[2]), arguments.zero_point(at[2]) + flip, flip};
  if constexpr (kStep == QuantizationStep::Quantize) {
    const Reals reals = read_reals({data.x, arguments.real}, at[1], count);
    write_bytes(static_cast<std::uint8_t*>(data.y) + at[0], count, ByteRounder(code).quantized(reals));
  } else {
    const Bytes bytes = read_bytes(static_cast<const std::uint8_t*>(data.x) + at[1], count);
    write_reals({data.y, arguments.real}, at[0], count, code.dequantized(bytes));
  }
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

__global__ void __launch_bounds__(kBlockThreads) quantize_kernel(const __grid_constant__ ElementConversion arguments) {
  await_earlier_kernels();
  if (thread_number() >= arguments.walk.count()) return;
  const Offsets<3> at = arguments.walk.locate(thread_number());
  const QuantizationData& data = arguments.data;
  const bool is_byte = arguments.quantized == DType::Int8 || arguments.quantized == DType::UInt8;
  const float count = is_byte ? 256 : 65536;
  const float least = arguments.quantized == DType::Int8 || arguments.quantized == DType::Int16 ? -count / 2 : 0;
  const auto narrow = [&](float value) { return rounded_to(arguments.precision, value); };
  const float x = gather<1>(Source{data.x, arguments.real}, Offsets<1>{at[1]}).at[0][0];
  const float rounded = rintf(narrow(narrow(x) / narrow(read_global(data.scale + at[2]))));
  const float shifted = rounded + static_cast<float>(arguments.zero_point(at[2]));
  const auto result = static_cast<int>(fminf(fmaxf(shifted, least), least + count - 1));
  if (is_byte) {
    write_global(static_cast<std::uint8_t*>(data.y) + at[0], static_cast<std::uint8_t>(result));
  } else {
    write_global(static_cast<std::uint16_t*>(data.y) + at[0], static_cast<std::uint16_t>(result));
  }
}

__global__ void __launch_bounds__(kBlockThreads)
    dequantize_kernel(const __grid_constant__ ElementConversion arguments) {
  await_earlier_kernels();
  if (thread_number() >= arguments.walk.count()) return;
  const Offsets<3> at = arguments.walk.locate(thread_number());
  const QuantizationData& data = arguments.data;
  const std::int64_t centred = read_quantized(data.x, arguments.quantized, at[1]) - arguments.zero_point(at[2]);
  const Values<1, 1> real{{{static_cast<float>(centred) * read_global(data.scale + at[2])}}};
  scatter(Target{data.y, arguments.real}, Offsets<1>{at[0]}, real);
}

bool has_rows_of_bytes(const QuantizationParams& params) {
  const int inner = params.loops.depth - 1;
  const auto& stride = params.loops.stride;
  return element_size(params.quantized) == 1 && params.precision != DType::Float16 &&
         params.precision != DType::BFloat16 && params.loops.extent[inner] >= kByteLanes && stride[0][inner] == 1 &&
         stride[1][inner] == 1 && stride[2][inner] == 0;
}

}  // namespace

cudaError_t convert_quantized(const QuantizationParams& params, const QuantizationData& data, DType real_type,
                              Stream stream) {
  using enum QuantizationStep;
  const auto launch = [&]<typename Walk>(void (*kernel)(QuantizationArguments<Walk>), const Walk& walk) {
    const QuantizationArguments<Walk> arguments{
        walk, data, params.shares_zero_point, params.quantized, real_type, params.precision};
    return launch_threads(kernel, walk.count(), stream, arguments);
  };
  const bool quantizes = params.step == Quantize;
  if (!has_rows_of_bytes(params))
    return launch(quantizes ? quantize_kernel : dequantize_kernel, in_steps_of(1, params.loops));
  return launch(quantizes ? convert_bytes_kernel<Quantize> : convert_bytes_kernel<Dequantize>,
                BytePieces(params.loops));
}

}  // namespace minirt::kernels::cuda
