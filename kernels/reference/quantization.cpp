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
      y[i * loops.stride[0][inner]] = function(x[i * loops.stride[1][inner]], data.scale[slot],
                                               params.shares_zero_point ? shared : data.zero_point[slot]);
    }
  }
}

}  // namespace

void convert_quantized(const QuantizationParams& params, const QuantizationData& data, int64_t first, int64_t last) {
  const Saturation saturate(params.quantized);
  const DType precision = params.precision;
  if (params.step == QuantizationStep::Dequantize) {
    convert<int32_t, float>(params, data, first, last, [](int64_t x, float scale, int32_t zero_point) {
      return static_cast<float>(x - zero_point) * scale;
    });
  } else if (params.step == QuantizationStep::Requantize) {
    convert<int32_t, int32_t>(params, data, first, last, [=](int32_t x, float scale, int32_t zero_point) {
      return saturate(static_cast<float>(x) * scale, zero_point);
    });
  } else if (precision == DType::Float16 || precision == DType::BFloat16) {
    convert<float, int32_t>(params, data, first, last, [=](float x, float scale, int32_t zero_point) {
      return saturate(rounded_to(precision, rounded_to(precision, x) / rounded_to(precision, scale)), zero_point);
    });
  } else {
    convert<float, int32_t>(params, data, first, last,
                            [=](float x, float scale, int32_t zero_point) { return saturate(x / scale, zero_point); });
  }
}

}  // namespace minirt::kernels::reference
