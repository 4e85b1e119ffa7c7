// Quantizes and dequantizes one element after another.
#include "reference/quantization.h"

#include <algorithm>

#include "reference/loops.h"

namespace minirt::kernels::reference {
namespace {

using std::int32_t;
using std::int64_t;

class Saturation {
 public:
  explicit Saturation(DType dtype) {
    const float count = dtype == DType::Int16 || dtype == DType::UInt16 ? 65536 : 256;
    least_ = dtype == DType::Int8 || dtype == DType::Int16 ? -count / 2 : 0;
    most_ = least_ + count - 1;
  }

  int32_t operator()(float value, int32_t zero_point) const {
    // Floats next to this are 1 apart, so adding it does the rounding.
    constexpr float kRounder = 0x1.8p23F;
    const auto shift = static_cast<float>(zero_point);
    const float inside = std::min(most_ - shift, std::max(least_ - shift, value));
    return static_cast<int32_t>((inside + kRounder) - kRounder) + zero_point;
  }

 private:
  float least_;
  float most_;
};

float rounded_to(DType precision, float value) {
  return precision == DType::Float16 ? static_cast<float>(Float16(value)) : static_cast<float>(BFloat16(value));
}

/// y = function(x, scale, zero point)
template <typename From, typename To, typename Function>
void convert(const QuantizationParams& params, const QuantizationData& data, int64_t first, int64_t last,
             const Function& function) {
  const LoopNest& loops = params.loops;
  const int inner = loops.depth - 1;
  const int64_t width = loops.extent[inner];
  const int32_t shared = data.zero_point != nullptr ? *data.zero_point : 0;
  for (int64_t row = first / width; row * width < last; ++row) {
    const Offsets at = row_offsets(loops, row);
    To* y = static_cast<To*>(data.y) + at[0];
    const From* x = static_cast<const From*>(data.x) + at[1];
    for (int64_t i = std::max<int64_t>(first - (row * width), 0); i < std::min(last - (row * width), width); ++i) {
      const int64_t slot = at[2] + (i * loops.stride[2][inner]);
      const int32_t zero_point = params.shares_zero_point ? shared : data.zero_point[slot];
      y[i * loops.stride[0][inner]] =
          static_cast<To>(function(x[i * loops.stride[1][inner]], data.scale[slot], zero_point));
    }
  }
}

void dequantize_any(const QuantizationParams& params, const QuantizationData& data, int64_t first, int64_t last) {
  const auto real = [](int64_t x, float scale, int32_t zero_point) {
    return static_cast<float>(x - zero_point) * scale;
  };
  switch (params.quantized) {
    case DType::Int8:
      return convert<std::int8_t, float>(params, data, first, last, real);
    case DType::UInt8:
      return convert<std::uint8_t, float>(params, data, first, last, real);
    case DType::Int16:
      return convert<std::int16_t, float>(params, data, first, last, real);
    case DType::UInt16:
      return convert<std::uint16_t, float>(params, data, first, last, real);
    default:
      return convert<int32_t, float>(params, data, first, last, real);
  }
}

/// `Bits` holds signed and unsigned results alike.
template <typename Bits>
void quantize_into(const QuantizationParams& params, const QuantizationData& data, int64_t first, int64_t last) {
  const Saturation saturate(params.quantized);
  const DType precision = params.precision;
  if (precision == DType::Float16 || precision == DType::BFloat16) {
    convert<float, Bits>(params, data, first, last, [=](float x, float scale, int32_t zero_point) {
      return saturate(rounded_to(precision, rounded_to(precision, x) / rounded_to(precision, scale)), zero_point);
    });
  } else {
    convert<float, Bits>(params, data, first, last,
                         [=](float x, float scale, int32_t zero_point) { return saturate(x / scale, zero_point); });
  }
}

}  // namespace

void convert_quantized(const QuantizationParams& params, const QuantizationData& data, int64_t first, int64_t last) {
  if (params.step == QuantizationStep::Dequantize) {
    dequantize_any(params, data, first, last);
  } else if (dtype_size(params.quantized) == 1) {
    quantize_into<std::uint8_t>(params, data, first, last);
  } else {
    quantize_into<std::uint16_t>(params, data, first, last);
  }
}

}  // namespace minirt::kernels::reference
