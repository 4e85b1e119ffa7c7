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
};

struct TileForm {
  // The kernel's width and stride, or 1 and 1 for any.
  int taps;
  int stride;
  int pixels = kTilePixels;
  // Whether only a run's first and last inputs can be padding, and it is at least a tile long. Then the last tile
  // overlaps the one before it, and a third of the instructions, which check the bounds, fall away.
  bool is_whole = false;
  // Whether there is less than a vector of channels. Otherwise the last vector overlaps the one before it.
  bool is_narrow = false;
};

// Adds adjacent taps, for which pixel p reads the inputs p * stride and on. Those are `step` floats apart from
// `offset`, and count as zeros outside the line's `length`.
template <TileForm kForm, typename Load>
MINIRT_INLINE void slide(Vec (&sums)[kForm.pixels], const Vec (&weights)[kForm.taps], const float* x, int64_t offset,
                         int64_t step, int64_t length, const Load& load_channels) {
  constexpr int kLast = ((kForm.pixels - 1) * kForm.stride) + kForm.taps - 1;
#pragma GCC unroll 32
  for (int input = 0; input <= kLast; ++input, offset = opaque(offset + step)) {
    if ((!kForm.is_whole || input == 0 || input == kLast) && !is_inside(offset, length)) [[unlikely]] {
      continue;
    }
    const bool has_one_use = kForm.taps == 1 || (kForm.taps == 3 && kForm.stride == 2 && input % 2 == 1);
    const Vec value = has_one_use ? load_channels(x + offset) : in_register(load_channels(x + offset));
#pragma GCC unroll 8
    for (int pixel = 0; pixel < kForm.pixels; ++pixel) {
      const int tap = input - (pixel * kForm.stride);
      if (tap >= 0 && tap < kForm.taps) sums[pixel] = multiply_add(value, weights[tap], sums[pixel]);
    }
  }
}

template <TileForm kForm>
void convolve_run(const LineRun& run) {
  // With a load of its own for each input, the hardware learns that load's stride.
  constexpr int kUnrolledLines = kForm.is_whole || kForm.taps == 5 ? kForm.taps : 1;
  const WindowAxis& width = run.params.window.width;
  const int64_t channels = run.params.output_channels;
  const int64_t count = kForm.is_narrow ? channels : kLanes;
  const auto load_channels = [=](const float* first) {
    return kForm.is_narrow ? load_partial(first, count) : load(first);
  };
  const int64_t pixel_stride = run.params.window.input_pixel_stride;
  const int64_t step = (kForm.taps == 1 ? width.stride : width.dilation) * pixel_stride;
  const int64_t length = width.input * pixel_stride;
  const Target target = run.target;
  const TapLine* const end = run.lines_end;
  for (int64_t next_pixel = 0; next_pixel < run.count; next_pixel += kForm.pixels) {
    const int64_t pixel = kForm.is_whole ? smaller(next_pixel, run.count - kForm.pixels) : next_pixel;
    const int64_t offset = (input_position(width, run.first, 0) * pixel_stride) + (pixel * kForm.stride * step);
    for (int64_t next = 0; next < channels; next += kLanes) {
      const int64_t channel = smaller(next, channels - count);
      Vec sums[kForm.pixels];
      for (Vec& sum : sums) sum = target.bias_at(channel, count);
      for (const TapLine* line = run.lines; line != end;) {
#pragma GCC unroll 5
        for (int unrolled = 0; unrolled < kUnrolledLines; ++unrolled) {
          for (int64_t tap = 0; tap < (kForm.taps == 1 ? width.kernel : 1); ++tap) {
            Vec weights[kForm.taps];
            for (int i = 0; i < kForm.taps; ++i) {
              weights[i] = load_channels(line->weight + ((tap + i) * channels) + channel);
            }
            slide<kForm>(sums, weights, opaque(line->x + channel), offset + (tap * width.dilation * pixel_stride), step,
                         length, load_channels);
          }
          if (++line == end) break;
        }
      }
      target.put(pixel, kForm.is_whole ? kForm.pixels : run.count - pixel, channel, sums, count);
    }
  }
}

using RunKernel = void (*)(const LineRun&);

// Most lines are a multiple of either seven or eight pixels long.
template <int kStride>
RunKernel three_tap_kernel(const WindowAxis& width, int64_t count) {
  const bool has_one_pad = input_position(width, 0, 1) >= 0 && input_position(width, width.output - 1, 1) < width.input;
  if (!has_one_pad || count < kTilePixels - 1) return convolve_run<TileForm{3, kStride}>;
  if (round_up(count, kTilePixels - 1) < round_up(count, kTilePixels)) {
    return convolve_run<TileForm{3, kStride, kTilePixels - 1, true}>;
  }
  return convolve_run<TileForm{3, kStride, kTilePixels, true}>;
}

// With a stride of 1, pixels that are one dilation apart share their inputs as neighbours do without dilation.
bool slides(const ConvParams& params) {
  const WindowAxis& width = params.window.width;
  const bool has_kernel = width.kernel == 3 || width.kernel == 5 || (width.kernel == 7 && width.stride == 1);
  return params.output_channels >= kLanes && has_kernel &&
         (width.stride == 1 || (width.stride == 2 && width.dilation == 1));
}

RunKernel kernel_for(const LineRun& run) {
  const WindowAxis& width = run.params.window.width;
  if (run.params.output_channels < kLanes) return convolve_run<TileForm{.taps = 1, .stride = 1, .is_narrow = true}>;
  if (!slides(run.params)) return convolve_run<TileForm{1, 1}>;
  const bool strides = width.stride == 2;
  if (width.kernel == 3) return strides ? three_tap_kernel<2>(width, run.count) : three_tap_kernel<1>(width, run.count);
  if (width.kernel == 5) return strides ? convolve_run<TileForm{5, 2}> : convolve_run<TileForm{5, 1}>;
  return convolve_run<TileForm{7, 1}>;
}

TapLine* take_lines(const Window& window, Scratch& scratch) {
  return scratch.take<TapLine>(window.depth.kernel * window.height.kernel);
}

void run_depthwise(const ProductPlan& plan, const ProductData& data, float* memory, int64_t first, int64_t last) {
  const ConvParams& params = plan.params;
  const Window& window = params.window;
  const int64_t spacing = slides(params) ? smaller(window.width.dilation, window.width.output) : 1;
  const Target target = target_of(params, data);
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
                  target.at(line_start + start, 0)};
      run.target.y_stride *= spacing;
      run.target.addend_stride *= spacing;
      kernel_for(run)(run);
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
