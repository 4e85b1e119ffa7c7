// The usual depthwise convolutions. A thread takes four channels of a strip of adjacent pixels, whose windows overlap,
// so that it loads each weight and each input of a row once.
#include "cuda/device/epilogue.cuh"
#include "cuda/direct_conv.h"

namespace minirt::kernels::cuda {
namespace {

struct DepthwiseArguments {
  DeviceWindow window;
  OutputParams output;
  ProductTensors tensors;
  Divisor vectors;
  /// In one row of the output.
  Divisor strips;
  /// Of the output, in all images.
  int rows;
};

/// The columns of the input by which one strip is further than the one before.
constexpr int kStripAdvance = 4;

template <typename T, int kSize, int kStride>
__global__ void __launch_bounds__(kBlockThreads)
    depthwise_conv_kernel(const __grid_constant__ DepthwiseArguments arguments) {
  constexpr int kStrip = kStripAdvance / kStride;
  constexpr int kSpan = (kStrip - 1) * kStride + kSize;
  await_earlier_kernels();
  const DeviceWindow& window = arguments.window;
  const DeviceWindow::Axis& height = window.axes[1];
  const DeviceWindow::Axis& width = window.axes[2];
  int row = thread_number();
  const int channel = arguments.vectors.take(row) * kVector;
  const int column = arguments.strips.take(row) * kStrip;
  if (row >= arguments.rows) return;
  const int first_pixel = row * width.output.value();
  int image = row;
  const int top = height.output.take(image) * height.stride.value() - height.pad_begin;
  const auto columns = indices_below<kSpan>(width.input, column * kStride - width.pad_begin);
  const int channels = arguments.vectors.value() * kVector;

  Values<kStrip, kVector> sums{};
#pragma unroll
  for (int y = 0; y < kSize; ++y) {
    // A row of padding loads nothing, but is no branch, so that the loads of all rows can overlap.
    const bool inside = top + y >= 0 && top + y < height.input;
    const int start = (image * height.input + top + y) * width.input * window.pixel_stride + channel;
    Offsets<kSpan> offsets = strided(columns, window.pixel_stride, start);
    for (int& offset : offsets.items) offset = inside ? offset : kNowhere;
    const auto x = gather<kVector>(static_cast<const T*>(arguments.tensors.x.data), offsets);
    const auto weights =
        gather<kVector>(static_cast<const float*>(arguments.tensors.weights.data),
                        strided(indices_below<kSize>(kSize, 0), channels, y * kSize * channels + channel));
    weights.each([&](int tap, int lane) {
#pragma unroll
      for (int i = 0; i < kStrip; ++i) sums.at[i][lane] += x.at[i * kStride + tap][lane] * weights.at[tap][lane];
    });
  }
  const auto pixels = strided(indices_below<kStrip>(width.output.value(), column), 1, first_pixel);
  finish(arguments.output, arguments.tensors, {channel, channel, channel}, pixels, sums);
}

template <typename T>
auto choose_kernel(const WindowAxis& width) {
  if (width.kernel == 3) return width.stride == 1 ? depthwise_conv_kernel<T, 3, 1> : depthwise_conv_kernel<T, 3, 2>;
  return width.stride == 1 ? depthwise_conv_kernel<T, 5, 1> : depthwise_conv_kernel<T, 5, 2>;
}

}  // namespace

bool suits_depthwise_conv(const ConvParams& params) {
  const WindowAxis& depth = params.window.depth;
  const WindowAxis& height = params.window.height;
  const WindowAxis& width = params.window.width;
  return params.groups == params.input_channels && params.groups == params.output_channels &&
         params.groups % kVector == 0 && depth.kernel == 1 && depth.stride == 1 && depth.pad_begin == 0 &&
         depth.pad_end == 0 && height.kernel == width.kernel && (width.kernel == 3 || width.kernel == 5) &&
         width.stride <= 2 && height.dilation == 1 && width.dilation == 1;
}

cudaError_t depthwise_conv(const ConvParams& params, const ProductTensors& tensors, Stream stream) {
  const Window& window = params.window;
  const OutputParams output = output_params(params);
  if (!allows_vectors(tensors.x, kVector, window.input_pixel_stride) || !finishes_in_vectors(output, tensors)) {
    return direct_conv(params, false, tensors, stream);
  }
  const DepthwiseArguments arguments{
      .window = DeviceWindow(window),
      .output = output,
      .tensors = tensors,
      .vectors = Divisor(params.groups / kVector),
      .strips = Divisor(ceil_div(window.width.output, kStripAdvance / window.width.stride)),
      .rows = static_cast<int>(window.batch * window.depth.output * window.height.output),
  };
  const bool half = tensors.x.dtype == DType::Float16;
  return launch_threads(half ? choose_kernel<Half>(window.width) : choose_kernel<float>(window.width),
                        std::int64_t{arguments.rows} * arguments.strips.value() * arguments.vectors.value(), stream,
                        arguments);
}

}  // namespace minirt::kernels::cuda
