// Resampling with one thread for each few outputs that share their taps.
#include "cuda/device/threads.cuh"
#include "cuda/device/values.cuh"
#include "cuda/resize.h"

namespace minirt::kernels::cuda {
namespace {

/// The loops walk the output, the input's unchanged axes, and the table of each resampled axis.
enum ResizeOperand : std::uint8_t { kOutput, kInput, kFirstTable, kResizeOperands = kFirstTable + kMaxResampledAxes };

struct ResampledAxis {
  /// Null where fewer axes are resampled.
  const ResizeTap* table = nullptr;
  int taps = 1;
  int stride = 0;

  __device__ ResizeTap tap(int index) const { return table != nullptr ? read_global(table + index) : ResizeTap{0, 1}; }
};

struct ResizeArguments {
  Loops<kResizeOperands> loops;
  /// The innermost comes first.
  ResampledAxis axes[kMaxResampledAxes];
  float extrapolation;
  Source x;
  Target y;
};

/// Adds the taps along the innermost resampled axis, two at a time.
template <int kLanes>
__device__ void add_line(const ResizeArguments& arguments, int first_tap, int start, float weight,
                         Values<1, kLanes>& sums) {
  const ResampledAxis& axis = arguments.axes[0];
  for (int t = 0; t < axis.taps; t += 2) {
    const bool pair = t + 1 < axis.taps;
    const ResizeTap taps[2] = {axis.tap(first_tap + t), pair ? axis.tap(first_tap + t + 1) : ResizeTap{kNowhere, 0}};
    const auto x = gather<kLanes>(arguments.x, strided(Offsets<2>{taps[0].index, taps[1].index}, axis.stride, start));
    x.each([&](int i, int lane) {
      if (i == 0 || pair) sums.at[0][lane] += weight * taps[i].weight * x.at[i][lane];
    });
  }
}

template <int kLanes>
__global__ void __launch_bounds__(kBlockThreads) resize_kernel(const __grid_constant__ ResizeArguments arguments) {
  await_earlier_kernels();
  if (thread_number() >= arguments.loops.count()) return;
  const Offsets<kResizeOperands> at = arguments.loops.locate(thread_number());
  bool outside = false;
#pragma unroll
  for (int i = 0; i < kMaxResampledAxes; ++i) outside |= arguments.axes[i].tap(at[kFirstTable + i]).index < 0;

  // Adding to -0 changes no number, not even -0.
  Values<1, kLanes> sums{};
  sums.transform([&](float /*zero*/) { return outside ? arguments.extrapolation : -0.0F; });
  const ResampledAxis& middle = arguments.axes[1];
  const ResampledAxis& outer = arguments.axes[2];
  for (int i = 0; i < outer.taps && !outside; ++i) {
    const ResizeTap plane = outer.tap(at[kFirstTable + 2] + i);
    for (int j = 0; j < middle.taps; ++j) {
      const ResizeTap line = middle.tap(at[kFirstTable + 1] + j);
      const int start = at[kInput] + plane.index * outer.stride + line.index * middle.stride;
      add_line(arguments, at[kFirstTable], start, plane.weight * line.weight, sums);
    }
  }
  scatter(arguments.y, Offsets<1>{at[kOutput]}, sums);
}

bool takes_vectors(const ResizeParams& params, Source x, Target y) {
  const ResizeParams::Axis& inner = params.axes.back();
  bool aligned = inner.taps == 0 && inner.x_stride == 1 && inner.y_stride == 1 && inner.outputs % kVector == 0;
  for (const ResizeParams::Axis& axis : params.axes) {
    if (&axis == &inner || (axis.outputs == 1 && axis.taps == 0)) continue;
    aligned = aligned && axis.x_stride % kVector == 0 && axis.y_stride % kVector == 0;
  }
  return aligned && allows_vectors(x, kVector) && allows_vectors(y, kVector);
}

}  // namespace

cudaError_t resize(const ResizeParams& params, const ResizeTap* table, Source x, Target y, Stream stream) {
  const bool vectors = takes_vectors(params, x, y);
  ResizeArguments arguments{.extrapolation = params.extrapolation, .x = x, .y = y};
  int resampled = 0;
  int step = vectors ? kVector : 1;
  for (auto axis = params.axes.rbegin(); axis != params.axes.rend(); ++axis, step = 1) {
    std::array<std::int64_t, kResizeOperands> strides{axis->y_stride * step};
    if (axis->taps == 0) {
      strides[kInput] = axis->x_stride * step;
    } else {
      if (resampled == kMaxResampledAxes) return cudaErrorInvalidValue;
      strides[kFirstTable + resampled] = axis->taps;
      arguments.axes[resampled++] = {table + axis->first_tap, axis->taps, static_cast<int>(axis->x_stride)};
    }
    arguments.loops.wrap(axis->outputs / step, strides);
  }
  return launch_threads(vectors ? resize_kernel<kVector> : resize_kernel<1>, arguments.loops.count(), stream,
                        arguments);
}

}  // namespace minirt::kernels::cuda
