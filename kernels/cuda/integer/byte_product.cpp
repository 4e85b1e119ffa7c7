#include "cuda/integer/byte_product.h"

#include <algorithm>
#include <cmath>

#include "cuda/conv.h"
#include "cuda/direct_conv.h"

namespace minirt::kernels::cuda {
namespace {

/// Matrices start on a cache line.
constexpr std::int64_t kPackedAlignment = 128;

/// How many groups to take as one, so that they fill the narrowest tile and start on whole chunks. The zeros between
/// them would not stay zeros under a zero point.
std::int64_t groups_to_merge(const IntegerProductParams& params) {
  const ConvParams& conv = params.conv;
  if (!params.weights_are_centred) return 1;
  const std::int64_t room = kTiles[kNarrowGeneralTile].columns / (conv.output_channels / conv.groups);
  std::int64_t merged = std::max<std::int64_t>(room, 1);
  while (conv.groups % merged != 0) --merged;
  return merged;
}

double requant_factor(const Unary& function) {
  if (function.op != UnaryOp::Requant) return 1;
  // A larger shift changes no result, but would take the product out of a double's range.
  constexpr float kLargestShift = 600;
  return std::ldexp(double{function.alpha},
                    -static_cast<int>(std::clamp(function.beta, -kLargestShift, kLargestShift)));
}

bool suits_byte_depthwise(const ConvParams& conv) {
  // Each takes 16 bytes of shared memory.
  constexpr std::int64_t kMostTaps = 2048;
  const Window& window = conv.window;
  return conv.groups == conv.input_channels && conv.groups == conv.output_channels &&
         window.depth.kernel * window.height.kernel * window.width.kernel <= kMostTaps;
}

/// Weights are [four taps][channel][tap].
void plan_byte_depthwise(ByteProduct& product, const ConvParams& conv) {
  product.gemm.window = DeviceWindow(conv.window);
  product.gemm.columns = static_cast<int>(conv.output_channels);
  ByteWeights& weights = product.weights;
  weights.runs = product.gemm.window.taps;
  weights.depth = static_cast<int>(round_up(weights.runs, 4));
  weights.column_step = 4;
  weights.word_step = 4 * round_up(weights.columns, kByteLanes);
  weights.sums_offset = weights.depth / 4 * weights.word_step;
}

/// Weights are [output][tap][input].
void plan_byte_gemm(ByteProduct& product, const IntegerProductParams& params) {
  const std::int64_t merged = groups_to_merge(params);
  ConvParams conv = params.conv;
  conv.groups /= merged;
  const ConvPlan layer = plan_conv_as_gemm(conv, DType::Int8);
  const Gemm& gemm = product.gemm = layer.gemm;
  product.packs_alike_for_every_image = layer.packs_alike_for_every_image;

  ByteWeights& weights = product.weights;
  weights.depth = gemm.b_depth;
  weights.runs = gemm.window.taps;
  weights.run_taps = gemm.folded ? static_cast<int>(conv.window.width.kernel) : 1;
  weights.run_size = Divisor(std::max(gemm.tap_chunks(), 1) * std::int64_t{kChunkBytes});
  weights.merged_groups = Divisor(merged);
  weights.merged_channels = Divisor(std::max<std::int64_t>(merged * weights.channels, 1));
  weights.column_step = weights.depth;
  weights.word_step = 4;
  weights.sums_offset = weights.columns * weights.column_step;
}

}  // namespace

ByteProduct plan_byte_product(const IntegerProductParams& params, bool is_conv) {
  const ConvParams& conv = params.conv;
  ByteProduct product{
      .result = params.result,
      .requant_factor = requant_factor(conv.epilogue.activation),
      .weights_are_centred = params.weights_are_centred,
      .is_depthwise = is_conv && suits_byte_depthwise(conv),
      .weights = {.columns = static_cast<int>(conv.output_channels),
                  .group_columns = Divisor(conv.output_channels / conv.groups),
                  .channels = static_cast<int>(conv.input_channels / conv.groups),
                  .column_stride = static_cast<int>(params.weight_column_stride),
                  .channel_stride = static_cast<int>(params.weight_channel_stride),
                  .flip = params.weight_flip},
  };
  product.is_depthwise ? plan_byte_depthwise(product, conv) : plan_byte_gemm(product, params);
  product.weights.size = round_up(product.weights.sums_offset + 4 * conv.output_channels, kPackedAlignment);
  product.gemm.output = output_params(conv);
  return product;
}

void fit_to_device(ByteProduct& product, const Gpu& gpu) {
  Gemm& gemm = product.gemm;
  if (product.is_depthwise) {
    // A block works out its channels' terms once, so it takes more pixels where there are enough to fill the GPU twice.
    constexpr std::int64_t kThreadsForMultiprocessor = 2048;
    constexpr std::int64_t kMostPixelsEach = 8;
    const std::int64_t threads = gemm.window.pixels * ceil_div(gemm.columns, kByteLanes);
    product.pixels_each = static_cast<int>(
        std::clamp<std::int64_t>(threads / (kThreadsForMultiprocessor * gpu.multiprocessors), 1, kMostPixelsEach));
    return;
  }
  gemm.tiling = choose_tiling(gemm, gpu);
  gemm.tiling.matrix_vector = false;
  if (!product.weights_are_centred || GemmGrid(gemm, nullptr, nullptr).loading == Loading::General) {
    gemm.tiling.tile = general_tile(gemm.tiling.tile);
  }
}

std::string kernel_name(const ByteProduct& product) {
  return product.is_depthwise ? "depthwise_int8" : kernel_name(product.gemm);
}

cudaError_t multiply_bytes(const ByteProduct& product, const ByteProductTensors& tensors, Stream stream) {
  return (product.is_depthwise ? byte_depthwise_conv : byte_gemm)(product, tensors, stream);
}

}  // namespace minirt::kernels::cuda
