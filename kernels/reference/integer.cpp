#include "reference/integer.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "reference/elementwise.h"
#include "reference/window_taps.h"

namespace minirt::kernels::reference {
namespace {

using std::int32_t;
using std::int64_t;
using std::uint8_t;

int32_t decode(uint8_t byte, ByteCoding coding) { return (byte ^ coding.flip) - coding.zero_point; }

struct FilterSize {
  explicit FilterSize(const ConvParams& conv)
      : channels(conv.input_channels / conv.groups),
        taps(conv.window.depth.kernel * conv.window.height.kernel * conv.window.width.kernel) {}

  int64_t channels;
  int64_t taps;
};

/// Into [output channel][tap][input channel].
void pack_filters(const IntegerProductPlan& plan, const uint8_t* weight, uint8_t* packed, int64_t first, int64_t last) {
  const IntegerProductParams& params = plan.params;
  const FilterSize size(params.conv);
  for (int64_t column = first; column < last; ++column) {
    for (int64_t tap = 0; tap < size.taps; ++tap) {
      for (int64_t channel = 0; channel < size.channels; ++channel) {
        packed[(((column * size.taps) + tap) * size.channels) + channel] =
            weight[(column * params.weight_column_stride) + (channel * params.weight_channel_stride) + tap] ^
            params.weight_flip;
      }
    }
  }
}

int32_t sum_of_products(const ConvParams& conv, const IntegerProductData& data, int64_t pixel, int64_t column) {
  const FilterSize size(conv);
  const int64_t group = column / (conv.output_channels / conv.groups);
  const int32_t zero_point = data.weight_zero_point != nullptr ? data.weight_zero_point[column] : 0;
  int64_t sum = data.bias[column];
  for_each_tap(conv.window, pixel, [&](int64_t tap, int64_t input) {
    const uint8_t* x = data.x + (input * conv.window.input_pixel_stride) + (group * size.channels);
    const uint8_t* weight = data.weight + (((column * size.taps) + tap) * size.channels);
    for (int64_t channel = 0; channel < size.channels; ++channel) {
      sum += int64_t{decode(x[channel], data.x_coding)} * (static_cast<std::int8_t>(weight[channel]) - zero_point);
    }
  });
  return static_cast<int32_t>(sum);
}

void store_result(const IntegerProductParams& params, const IntegerProductData& data, int64_t at, int64_t column,
                  int32_t sum) {
  const Epilogue& epilogue = params.conv.epilogue;
  const float real = (static_cast<float>(sum) * data.scale[column]) + data.addend[column];
  if (params.result == IntegerResult::Bytes) {
    static_cast<uint8_t*>(data.y)[at] = to_byte(real, data.target);
  } else if (params.result == IntegerResult::Floats) {
    const auto activated = static_cast<float>(unary(epilogue.activation, real));
    static_cast<float*>(data.y)[at] = static_cast<float>(unary(epilogue.after_residual, activated));
  } else if (epilogue.activation.op == UnaryOp::Requant) {
    static_cast<float*>(data.y)[at] = static_cast<float>(unary(epilogue.activation, static_cast<double>(sum)));
  } else {
    static_cast<int32_t*>(data.y)[at] = sum;
  }
}

void convolve_pixels(const IntegerProductPlan& plan, const IntegerProductData& data, uint8_t* /*scratch*/,
                     int64_t first, int64_t last) {
  const ConvParams& conv = plan.params.conv;
  for (int64_t pixel = first; pixel < last; ++pixel) {
    for (int64_t column = 0; column < conv.output_channels; ++column) {
      store_result(plan.params, data, (pixel * conv.window.output_pixel_stride) + column, column,
                   sum_of_products(conv, data, pixel, column));
    }
  }
}

IntegerProductPlan plan_plain_product(const IntegerProductParams& params, const PanelMultiplier* /*multiplier*/,
                                      int /*threads*/) {
  const Window& window = params.conv.window;
  const FilterSize size(params.conv);
  return {.name = "plain",
          .params = params,
          .run = convolve_pixels,
          .tasks = window.batch * window.depth.output * window.height.output * window.width.output,
          .scratch_size = 64,
          .pack = pack_filters,
          .pack_tasks = params.conv.output_channels,
          .packed_size = ((params.conv.output_channels * size.taps * size.channels) + 63) / 64 * 64};
}

/// Calls `body(y, a, b)` with the offsets of each element.
template <typename Body>
void for_each_in_block(const Block& block, const Body& body) {
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t column = 0; column < block.columns; ++column) {
      const auto at = [&](int operand) { return (row * block.row_stride[operand]) + (column * block.step[operand]); };
      body(at(0), at(1), at(2));
    }
  }
}

void quantize_block(const Block& block, const float* x, float scale, const ByteTarget& target, uint8_t* y) {
  for_each_in_block(block, [&](int64_t to, int64_t from, int64_t) { y[to] = to_byte(x[from] / scale, target); });
}

void dequantize_block(const Block& block, const uint8_t* x, ByteCoding coding, float scale, float* y) {
  for_each_in_block(
      block, [&](int64_t to, int64_t from, int64_t) { y[to] = static_cast<float>(decode(x[from], coding)) * scale; });
}

void look_up_block(const Block& block, const uint8_t* x, const uint8_t* table, uint8_t* y) {
  for_each_in_block(block, [&](int64_t to, int64_t from, int64_t) { y[to] = table[x[from]]; });
}

void combine_bytes(const ByteArithmetic& params, const Block& block, const uint8_t* a, const uint8_t* b, uint8_t* y) {
  for_each_in_block(block, [&](int64_t to, int64_t in_a, int64_t in_b) {
    const auto left = static_cast<float>(decode(a[in_a], params.a));
    const auto right = static_cast<float>(decode(b[in_b], params.b));
    y[to] = to_byte(
        params.op == BinaryOp::Mul ? left * right * params.a_scale : (left * params.a_scale) + (right * params.b_scale),
        params.y);
  });
}

/// `image` is one channel of one image.
uint8_t resample_element(const ByteResampling& params, const uint8_t* image, int64_t d, int64_t h, int64_t w) {
  const auto& [depth, height, width] = std::tie(params.depth, params.height, params.width);
  int greatest = 0;
  float sum = 0;
  for (int32_t i = depth.first[d]; i < depth.first[d + 1]; ++i) {
    for (int32_t j = height.first[h]; j < height.first[h + 1]; ++j) {
      for (int32_t k = width.first[w]; k < width.first[w + 1]; ++k) {
        const int64_t pixel = (((depth.index[i] * height.inputs) + height.index[j]) * width.inputs) + width.index[k];
        const uint8_t byte = image[pixel * params.input_pixel_stride];
        greatest = std::max(greatest, byte ^ params.x.flip);
        sum += static_cast<float>(decode(byte, params.x)) * (depth.weight[i] * height.weight[j] * width.weight[k]);
      }
    }
  }
  if (params.takes_greatest) return static_cast<uint8_t>(greatest ^ params.x.flip);
  return to_byte(sum * (params.scale / (depth.divisor[d] * height.divisor[h] * width.divisor[w])), params.y);
}

void resample_bytes(const ByteResampling& params, const uint8_t* x, uint8_t* y, int64_t first, int64_t last) {
  const int64_t image_size = params.depth.inputs * params.height.inputs * params.width.inputs;
  for (int64_t pixel = first * params.width.outputs; pixel < last * params.width.outputs; ++pixel) {
    const int64_t line = pixel / params.width.outputs;
    const int64_t plane = line / params.height.outputs;
    const uint8_t* image = x + (plane / params.depth.outputs * image_size * params.input_pixel_stride);
    for (int64_t channel = 0; channel < params.channels; ++channel) {
      y[(pixel * params.output_pixel_stride) + channel] =
          resample_element(params, image + channel, plane % params.depth.outputs, line % params.height.outputs,
                           pixel % params.width.outputs);
    }
  }
}

void interleave_three(const uint8_t* x, int64_t plane_stride, int64_t count, uint8_t* y) {
  for (int64_t i = 0; i < 3 * count; ++i) y[i] = x[(i % 3 * plane_stride) + (i / 3)];
}

}  // namespace

uint8_t to_byte(float number, const ByteTarget& target) {
  const float shifted = std::nearbyint(number) + static_cast<float>(target.coding.zero_point);
  const float inside = std::min(static_cast<float>(target.high), std::max(static_cast<float>(target.low), shifted));
  return static_cast<uint8_t>(static_cast<int>(inside) ^ target.coding.flip);
}

const IntegerKernels& integer_kernels() {
  static constexpr IntegerKernels kTable{"reference",    nullptr,          plan_plain_product,
                                         quantize_block, dequantize_block, look_up_block,
                                         combine_bytes,  resample_bytes,   interleave_three};
  return kTable;
}

}  // namespace minirt::kernels::reference
