// Depthwise convolution, with channels in the lanes. A tile is a few pixels of one output line, which share the
// inputs that they load.
#include "simd/matrix/epilogue.h"
#include "simd/matrix/methods.h"
#include "simd/matrix/pack.h"

namespace minirt::kernels::MINIRT_ISA {
namespace {

constexpr int kTilePixels = 8;
// A long line is cut into tasks of about this many floats.
constexpr int64_t kTaskFloats = 16 * 1024;
// Prefetching pays for larger inputs than this.
constexpr int64_t kPrefetchedFloats = 512 * 1024;

// A line of taps that is not in the padding.
struct TapLine {
  const float* x;
  const float* weight;
};

// Pixels of one output line, which go through the kernel a tile at a time.
struct LineRun {
  const ConvParams& params;
  const TapLine* lines;
  const TapLine* lines_end;
  // The first pixel's place in its line, the pixels from one to the next, and their number.
  int64_t first;
  int64_t spacing;
  int64_t count;
  // Its rows are the run's pixels.
  Target target;
  // Whether to fetch the input lines that the next output line adds.
  bool prefetches;
};

// Adds kTaps adjacent taps, for which pixel p reads the inputs p * kStride and on. Those are `step` floats apart
// from `offset`, and count as zeros outside the line's `length`.
template <int kTaps, int kStride, typename Load>
MINIRT_INLINE void slide(Vec (&sums)[kTilePixels], const Vec (&weights)[kTaps], const float* x, int64_t offset,
                         int64_t step, int64_t length, const Load& load_channels) {
#pragma GCC unroll 32
  for (int input = 0; input < ((kTilePixels - 1) * kStride) + kTaps; ++input, offset = opaque(offset + step)) {
    if (!is_inside(offset, length)) [[unlikely]] {
      continue;
    }
    const Vec value = load_channels(x + offset);
#pragma GCC unroll 8
    for (int pixel = 0; pixel < kTilePixels; ++pixel) {
      const int tap = input - (pixel * kStride);
      if (tap >= 0 && tap < kTaps) add_product(sums[pixel], value, weights[tap]);
    }
  }
}

// A tile walks across the pixels for each vector of channels, which the hardware does not see as one stream. So each
// such step asks for as much of the lines to come as it uses, in the order of memory.
template <int kStride>
MINIRT_INLINE void prefetch_lines(const float* line, int64_t offset, int64_t length) {
  for (int ahead = 1; ahead <= kStride; ++ahead) {
    for (int64_t i = 0; i < kTilePixels * kStride * kLanes; i += kLineFloats) {
      prefetch_line<Cache::Second>(line, (ahead * length) + offset + i);
    }
  }
}

// kTaps is the kernel's width, or 1 for any width and any stride. Unless kNarrow there is a whole vector of
// channels, and the last vector overlaps the one before it.
template <int kTaps, int kStride, bool kNarrow = false>
void convolve_run(const LineRun& run) {
  // With a load of its own for each input, the hardware learns that load's stride.
  constexpr int kUnrolledLines = kTaps <= 5 ? kTaps : 1;
  const WindowAxis& width = run.params.window.width;
  const int64_t channels = run.params.output_channels;
  const int64_t count = kNarrow ? channels : kLanes;
  const auto load_channels = [=](const float* first) { return kNarrow ? load_partial(first, count) : load(first); };
  const int64_t pixel_stride = run.params.window.input_pixel_stride;
  const int64_t step = (kTaps == 1 ? width.stride : width.dilation) * pixel_stride;
  const int64_t length = width.input * pixel_stride;
  const Target target = run.target;
  const TapLine* const end = run.lines_end;
  int64_t offset = input_position(width, run.first, 0) * pixel_stride;
  for (int64_t pixel = 0; pixel < run.count; pixel += kTilePixels, offset += kTilePixels * kStride * step) {
    for (int64_t next = 0; next < channels; next += kLanes) {
      const int64_t channel = smaller(next, channels - count);
      if (run.prefetches) prefetch_lines<kStride>(end[-1].x, offset + (next * kTilePixels * kStride), length);
      Vec sums[kTilePixels];
      for (Vec& sum : sums) sum = target.bias_at(channel, count);
      for (const TapLine* line = run.lines; line != end;) {
#pragma GCC unroll 5
        for (int unrolled = 0; unrolled < kUnrolledLines; ++unrolled) {
          for (int64_t tap = 0; tap < (kTaps == 1 ? width.kernel : 1); ++tap) {
            Vec weights[kTaps];
            for (int i = 0; i < kTaps; ++i) weights[i] = load_channels(line->weight + ((tap + i) * channels) + channel);
            slide<kTaps, kStride>(sums, weights, opaque(line->x + channel),
                                  offset + (tap * width.dilation * pixel_stride), step, length, load_channels);
          }
          if (++line == end) break;
        }
      }
      target.put(pixel, run.count - pixel, channel, sums, count);
    }
  }
}

struct TileKernel {
  void (*convolve)(const LineRun&);
  int64_t spacing = 1;
};

// With a stride of 1, pixels that are one dilation apart share their inputs as neighbours do without dilation.
TileKernel tile_kernel(const ConvParams& params) {
  const WindowAxis& width = params.window.width;
  if (params.output_channels < kLanes) return {convolve_run<1, 1, true>};
  if (width.stride == 1 && width.kernel == 3) return {convolve_run<3, 1>, width.dilation};
  if (width.stride == 1 && width.kernel == 5) return {convolve_run<5, 1>, width.dilation};
  if (width.stride == 1 && width.kernel == 7) return {convolve_run<7, 1>, width.dilation};
  if (width.stride == 2 && width.dilation == 1 && width.kernel == 3) return {convolve_run<3, 2>};
  if (width.stride == 2 && width.dilation == 1 && width.kernel == 5) return {convolve_run<5, 2>};
  return {convolve_run<1, 1>};
}

TapLine* take_lines(const Window& window, Scratch& scratch) {
  return scratch.take<TapLine>(window.depth.kernel * window.height.kernel);
}

void run_depthwise(const ProductPlan& plan, const ProductData& data, float* memory, int64_t first, int64_t last) {
  const ConvParams& params = plan.params;
  const Window& window = params.window;
  const TileKernel kernel = tile_kernel(params);
  const int64_t spacing = smaller(kernel.spacing, window.width.output);
  const Target target = target_of(params, data);
  const int64_t inputs = window.batch * window.height.input * window.width.input * params.groups;
  const bool prefetches = inputs > kPrefetchedFloats && window.height.kernel > 1 && window.height.dilation == 1;
  Scratch scratch(memory);
  TapLine* lines = take_lines(window, scratch);
  for (int64_t task = first; task < last; ++task) {
    const int64_t line = task / plan.column_blocks;
    const Range tiles =
        piece(divide_up(window.width.output, kTilePixels), plan.column_blocks, task % plan.column_blocks);
    const Range outputs{tiles.begin * kTilePixels, smaller(tiles.end * kTilePixels, window.width.output)};
    const int64_t line_start = line * window.width.output;
    TapLine* end = lines;
    for_each_input_line(window, data.x, line, [&](int64_t index, const float* x) {
      if (x != nullptr) *end++ = {x, data.weight + (index * window.width.kernel * params.groups)};
    });
    for (int64_t start = outputs.begin; start < smaller(outputs.begin + spacing, outputs.end); ++start) {
      LineRun run{params,
                  lines,
                  end,
                  start,
                  spacing,
                  divide_up(outputs.end - start, spacing),
                  target.at(line_start + start, 0),
                  prefetches && end != lines};
      run.target.y_stride *= spacing;
      run.target.addend_stride *= spacing;
      kernel.convolve(run);
    }
    finish_block(params, data, {line_start + outputs.begin, line_start + outputs.end}, {0, params.groups});
  }
}

}  // namespace

void plan_depthwise(ProductPlan& plan, int threads) {
  const Window& window = plan.params.window;
  const int64_t line_floats = window.width.output * round_up(plan.params.groups, kLanes);
  plan.name = "depthwise";
  plan.run = run_depthwise;
  plan.row_blocks = output_lines(window);
  plan.column_blocks = smaller(larger(line_floats / kTaskFloats, divide_up(threads, plan.row_blocks)),
                               divide_up(window.width.output, kTilePixels));
  // Loads and stores take about as long again as the multiplications.
  const auto products = static_cast<double>(line_floats * tap_count(window)) / static_cast<double>(plan.column_blocks);
  plan.tasks = {plan.row_blocks * plan.column_blocks, 2 * products / kProductsPerCycle};
  Scratch scratch;
  take_lines(window, scratch);
  plan.scratch_size = scratch.size();
  plan_tap_packing(plan);
}

}  // namespace minirt::kernels::MINIRT_ISA
