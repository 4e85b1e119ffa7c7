// Layer and group normalization. Variances are sums of squares about the mean, so a large mean does them no harm.
#include "cuda/device/lines.cuh"
#include "cuda/reduction.h"

namespace minirt::kernels::cuda {
namespace {

struct alignas(8) Moments {
  float mean;
  /// Of the differences from the mean.
  float squares;
};

__device__ Moments moments_of(const Line& line, Source x, bool center) {
  const float count = static_cast<float>(line.length() > 0 ? line.length() : 1);
  const float mean = center ? line.sum(x, [](float value) { return value; }) / count : 0;
  return {mean, line.sum(x, [=](float value) { return (value - mean) * (value - mean); })};
}

/// Normalizes the vectors at `offsets`, whose scales and biases are at `channels`, by moments of `count` elements.
template <int kCount, int kLanes, typename MomentsOf>
__device__ void normalize(const NormTensors& tensors, const Offsets<kCount>& offsets, const Offsets<kCount>& channels,
                          float count, float epsilon, const MomentsOf& moments_of_lane) {
  const auto nowhere = indices_below<kCount>(0, 0);
  auto values = gather<kLanes>(tensors.x, offsets);
  const auto scale = gather<kLanes>(tensors.scale, tensors.scale != nullptr ? channels : nowhere, 1);
  const auto bias = gather<kLanes>(tensors.bias, tensors.bias != nullptr ? channels : nowhere);
  values.each([&](int i, int lane) {
    const Moments moments = moments_of_lane(lane);
    const float standard =
        (values.at[i][lane] - moments.mean) * fast_rsqrt(fast_divide(moments.squares, count) + epsilon);
    values.at[i][lane] = standard * scale.at[i][lane] + bias.at[i][lane];
  });
  scatter(tensors.y, offsets, values);
}

struct LayerNormArguments {
  Lines lines;
  LayerNormParams params;
  NormTensors tensors;
};

__global__ void __launch_bounds__(kLineThreads)
    layer_norm_kernel(const __grid_constant__ LayerNormArguments arguments) {
  await_earlier_kernels();
  const Line line(arguments.lines);
  const Moments moments = moments_of(line, arguments.tensors.x, arguments.params.center);
  line.for_each_batch([&](const Offsets<kLineBatch>& columns) {
    normalize<kLineBatch, 1>(arguments.tensors, line.offsets(columns), columns, static_cast<float>(line.length()),
                             arguments.params.epsilon, [=](int /*lane*/) { return moments; });
  });
}

// Group normalization takes three steps: the moments of each part of each channel, those of each group, and the output.

struct PartArguments {
  Lines lines;
  Source x;
  /// [batch][parts][channels]
  Moments* parts;
};

__global__ void __launch_bounds__(kLineThreads) part_moments_kernel(const __grid_constant__ PartArguments arguments) {
  await_earlier_kernels();
  const Line line(arguments.lines);
  const Moments moments = moments_of(line, arguments.x, true);
  if (line.leads()) write_global(arguments.parts + line.index(), moments);
}

struct GroupArguments {
  /// One for each group, over the parts of its channels.
  Lines lines;
  /// Those that gave the parts.
  Lines pixels;
  Divisor groups;
  Divisor group_channels;
  const Moments* parts;
  Moments* merged;
};

__global__ void __launch_bounds__(kLineThreads) group_moments_kernel(const __grid_constant__ GroupArguments arguments) {
  await_earlier_kernels();
  const Line line(arguments.lines);
  const Lines& pixels = arguments.pixels;
  const int channels = pixels.inner.value();
  int image = line.index();
  const int first_channel = arguments.groups.take(image) * arguments.group_channels.value();
  const Moments* parts = arguments.parts + (image * pixels.parts.value() * channels + first_channel);
  const auto sum_over_parts = [&](const auto& term) {
    float sum = 0;
    line.for_each_batch([&](const Offsets<kLineBatch>& positions) {
      for (int part : positions.items) {
        if (part == kNowhere) continue;
        const int channel = arguments.group_channels.take(part);
        const int count = min(pixels.part_length, pixels.length - part * pixels.part_length);
        if (count > 0) sum += term(read_global(parts + (part * channels + channel)), static_cast<float>(count));
      }
    });
    return line.across_team(sum, [](float a, float b) { return a + b; });
  };
  const auto total = static_cast<float>(pixels.length * arguments.group_channels.value());
  const float mean = sum_over_parts([](Moments part, float count) { return part.mean * count; }) / total;
  const float squares = sum_over_parts(
      [=](Moments part, float count) { return part.squares + count * (part.mean - mean) * (part.mean - mean); });
  if (line.leads()) write_global(arguments.merged + line.index(), {mean, squares});
}

struct ApplyArguments {
  int size;
  Divisor channels;
  Divisor pixels;
  Divisor group_channels;
  float epsilon;
  const Moments* merged;
  NormTensors tensors;
};

template <int kLanes>
__global__ void __launch_bounds__(kBlockThreads) group_norm_kernel(const __grid_constant__ ApplyArguments arguments) {
  await_earlier_kernels();
  const int offset = thread_number() * kLanes;
  if (offset >= arguments.size) return;
  int image = offset;
  const int channel = arguments.channels.take(image);
  arguments.pixels.take(image);
  const auto count = static_cast<float>(arguments.pixels.value() * arguments.group_channels.value());
  normalize<1, kLanes>(arguments.tensors, {offset}, {channel}, count, arguments.epsilon, [&](int lane) {
    int group = image * arguments.channels.value() + channel + lane;
    arguments.group_channels.take(group);
    return read_global(arguments.merged + group);
  });
}

cudaError_t apply_group_norm(const GroupNormParams& params, const Moments* merged, const NormTensors& tensors,
                             Stream stream) {
  const ApplyArguments arguments{
      .size = static_cast<int>(params.batch * params.pixels * params.channels),
      .channels = Divisor(params.channels),
      .pixels = Divisor(params.pixels),
      .group_channels = Divisor(params.channels / params.groups),
      .epsilon = params.epsilon,
      .merged = merged,
      .tensors = tensors,
  };
  const bool vectors = allows_vectors(tensors.x, kVector, params.channels) && allows_vectors(tensors.y, kVector) &&
                       allows_vectors({tensors.scale}, kVector) && allows_vectors({tensors.bias}, kVector);
  return launch_threads(vectors ? group_norm_kernel<kVector> : group_norm_kernel<1>,
                        arguments.size / (vectors ? kVector : 1), stream, arguments);
}

}  // namespace

cudaError_t layer_norm(const LayerNormParams& params, const NormTensors& tensors, Stream stream) {
  return launch_lines(layer_norm_kernel, stream, {Lines({params.rows, params.columns}), params, tensors});
}

std::int64_t group_norm_workspace(const GroupNormParams& params, int parts) {
  return 2 * params.batch * (parts * params.channels + params.groups);
}

cudaError_t group_norm(const GroupNormParams& params, int parts, const NormTensors& tensors, float* workspace,
                       Stream stream) {
  const std::int64_t group_channels = params.channels / params.groups;
  const Lines pixels({params.batch, params.pixels, params.channels}, parts);
  const Lines groups({params.batch * params.groups, parts * group_channels});
  auto* of_parts = reinterpret_cast<Moments*>(workspace);
  Moments* merged = of_parts + pixels.count;

  cudaError_t error = launch_lines(part_moments_kernel, stream, {pixels, tensors.x, of_parts});
  if (error != cudaSuccess) return error;
  error = launch_lines(group_moments_kernel, stream,
                       {groups, pixels, Divisor(params.groups), Divisor(group_channels), of_parts, merged});
  return error != cudaSuccess ? error : apply_group_norm(params, merged, tensors, stream);
}

}  // namespace minirt::kernels::cuda
