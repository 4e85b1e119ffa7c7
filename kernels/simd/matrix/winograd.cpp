// 3x3 convolution by Winograd's method. A task transforms a block of input tiles, multiplies each point of the
// transform by its own weights, a panel at a time, and transforms that panel back while all is still in the cache.
#include "simd/matrix/methods.h"
#include "simd/matrix/pack.h"
#include "simd/matrix/patches.h"
#include "simd/matrix/winograd_transforms.h"

namespace minirt::kernels::MINIRT_ISA {
namespace {

constexpr int64_t kTaps = 9;
// What a block's transformed inputs and products should not exceed, in floats.
constexpr int64_t kBlockFloats = 96 * 1024;

// The output is cut into square tiles. Their inputs are the windows of a convolution with a pixel for each tile.
template <typename F>
ConvParams tiling_of(ConvParams params) {
  for (int index = 0; index < 2; ++index) {
    WindowAxis& axis = index == 0 ? params.window.height : params.window.width;
    axis.output = divide_up(axis.output, F::kOutputs);
    axis.kernel = F::kPoints;
    axis.stride = F::kOutputs;
  }
  return params;
}

// Tiles that are side by side, and the first one's place in its block.
struct TileRun {
  int64_t image;
  // In output pixels. They may reach beyond the image.
  int64_t top;
  Range columns;
  int64_t index;
};

template <typename F>
class Block {
 public:
  static constexpr int kSide = F::kOutputs;
  static constexpr int kPoints = F::kPoints * F::kPoints;

  Block(const ProductPlan& plan, Scratch& scratch)
      : params_(plan.params),
        window_(params_.window),
        tiling_(tiling_of<F>(params_)),
        capacity_(divide_up(output_pixels(tiling_.window), plan.row_blocks)),
        tile_stride_(round_up(params_.input_channels, kLanes)),
        input_stride_(odd_lines(capacity_ * tile_stride_)),
        product_stride_(odd_lines(capacity_ * round_up(smaller(params_.output_channels, kPanelColumns), kLanes))),
        starts_(scratch.take<const float*>(capacity_)),
        windows_(tiling_, capacity_, scratch, false),
        inputs_(scratch.take<float>(kPoints * input_stride_)),
        products_(scratch.take<float>(kPoints * product_stride_)) {}

  void run(const ProductPlan& plan, const ProductData& data, Range tasks) {
    for (int64_t tile = 0; tile < capacity_; ++tile) starts_[tile] = inputs_ + (tile * tile_stride_);
    const Panels panels(params_.output_channels);
    const Target target = target_of(params_, data);
    int64_t transformed = -1;
    for (int64_t index = tasks.begin; index < tasks.end; ++index) {
      const Task task = task_at(plan, {output_pixels(tiling_.window), panels.count()}, index);
      if (task.rows.begin != transformed) transform_inputs(windows_.gather(data.x, task.rows));
      transformed = task.rows.begin;
      for (int64_t panel = task.parts.begin; panel < task.parts.end; ++panel) {
        const Range columns = panels[panel];
        multiply(task.rows.size(), data.weight + (columns.begin * kPoints * params_.input_channels), columns.size());
        for_each_run(task.rows,
                     [&](const TileRun& run) { store_run(run, target.at(0, columns.begin), columns.size()); });
      }
      const Range channels{panels[task.parts.begin].begin, panels[task.parts.end - 1].end};
      for_each_run(task.rows, [&](const TileRun& run) { finish_run(run, data, channels); });
    }
  }

 private:
  static constexpr int64_t kPanelColumns = Panels::kMaxWidth * kLanes;

  // The output transform reads the products column by column.
  static int transposed(int point) { return (point % F::kPoints * F::kPoints) + (point / F::kPoints); }

  // Such a stride spreads a tile's points over the sets of the cache.
  static int64_t odd_lines(int64_t floats) { return (divide_up(floats, kLineFloats) | 1) * kLineFloats; }

  template <typename Visit>
  MINIRT_INLINE void for_each_run(Range tiles, const Visit& visit) const {
    const int64_t across = tiling_.window.width.output;
    const int64_t down = tiling_.window.height.output;
    for (int64_t row = tiles.begin / across; row * across < tiles.end; ++row) {
      const int64_t start = row * across;
      const Range run{larger(tiles.begin - start, 0), smaller(tiles.end - start, across)};
      visit(TileRun{
          row / down, row % down * kSide, {run.begin * kSide, run.end * kSide}, start + run.begin - tiles.begin});
    }
  }

  int64_t output_pixel(const TileRun& run, int64_t row, int64_t column) const {
    return (((run.image * window_.height.output) + run.top + row) * window_.width.output) + column;
  }

  // The hardware does not follow so many strided streams. A window's first two columns are in the one before it.
  MINIRT_INLINE void prefetch_ahead(const float* const (&pixels)[kPoints], int64_t channel) const {
    constexpr int kTilesAhead = 2;
    for (int point = 0; point < kPoints; ++point) {
      if (point % F::kPoints >= 2)
        prefetch_line(pixels[point], channel + (kTilesAhead * kSide * window_.input_pixel_stride));
    }
  }

  // The last vector of channels overlaps the one before it.
  void transform_inputs(const Rows& windows) const {
    const int64_t channels = params_.input_channels;
    const int64_t stride = input_stride_;
    for (int64_t tile = 0; tile < windows.count; ++tile) {
      const float* pixels[kPoints];
      for (int point = 0; point < kPoints; ++point) pixels[point] = windows.starts[(point * windows.count) + tile];
      for (int64_t next = 0; next < channels; next += kLanes) {
        const int64_t channel = smaller(next, channels - kLanes);
        if (next % kLineFloats == 0) prefetch_ahead(pixels, channel);
        float* point = inputs_ + (tile * tile_stride_) + channel;
        transform_square<F::kPoints, F::kPoints, F::inputs>(
            [&](int row, int column) { return in_register(load(pixels[(row * F::kPoints) + column] + channel)); },
            [&](int /*row*/, const Vec(&values)[F::kPoints]) {
              for (int column = 0; column < F::kPoints; ++column, point = opaque(point + stride))
                store(point, values[column]);
            });
      }
    }
  }

  void multiply(int64_t tiles, const float* weight, int64_t columns) {
    const int64_t width = round_up(columns, kLanes);
    const int64_t depth = params_.input_channels;
    for (int point = 0; point < kPoints; ++point) {
      const Rows rows{.starts = starts_, .count = tiles, .length = depth, .offset = point * input_stride_};
      multiply_by_panel(rows, weight + (point * depth * width), width,
                        {.y = products_ + (transposed(point) * product_stride_), .y_stride = width}, true);
    }
  }

  void store_run(const TileRun& run, const Target& target, int64_t columns) const {
    const int64_t height = window_.height.output - run.top;
    const int64_t line_pixels = window_.width.output;
    const int64_t stride = product_stride_;
    const float* products = products_ + (run.index * round_up(columns, kLanes));
    for (int64_t left = run.columns.begin; left < run.columns.end; left += kSide) {
      const Target tile = target.at(output_pixel(run, 0, left), 0);
      const int64_t width = line_pixels - left;
      for (int64_t channel = 0; channel < columns; channel += kLanes, products += kLanes) {
        const int64_t count = smaller(columns - channel, kLanes);
        const Vec bias = tile.bias_at(channel, count);
        const float* point = products;
        transform_square<F::kPoints, kSide, F::outputs>(
            [&](int /*row*/, int /*column*/) {
              const Vec product = in_register(load(point));
              point = opaque(point + stride);
              return product;
            },
            [&](int row, Vec(&values)[kSide]) {
              for (Vec& value : values) value += bias;
              if (row < height) tile.put(row * line_pixels, width, channel, values, count);
            });
      }
    }
  }

  void finish_run(const TileRun& run, const ProductData& data, Range channels) const {
    const int64_t right = smaller(run.columns.end, window_.width.output);
    for (int64_t row = 0; row < smaller(kSide, window_.height.output - run.top); ++row) {
      finish_block(params_, data, {output_pixel(run, row, run.columns.begin), output_pixel(run, row, right)}, channels);
    }
  }

  const ConvParams& params_;
  const Window& window_;
  ConvParams tiling_;
  // In tiles.
  int64_t capacity_;
  // `inputs_` is [point][tile][input channel], and `products_` is [point][tile][column of one panel].
  int64_t tile_stride_;
  int64_t input_stride_;
  int64_t product_stride_;
  const float** starts_;
  Patches windows_;
  float* inputs_;
  float* products_;
};

template <typename F>
void run(const ProductPlan& plan, const ProductData& data, float* memory, int64_t first, int64_t last) {
  Scratch scratch(memory);
  Block<F>(plan, scratch).run(plan, data, {first, last});
}

// Packs each panel as for nine taps, and then spreads those over the points, in place.
template <typename F>
void pack(const ProductPlan& plan, const float* weight, float* packed, int64_t first, int64_t last) {
  const Panels panels(plan.params.output_channels);
  for (int64_t index = first; index < last; ++index) {
    const Range columns = panels[index];
    const int64_t stride = plan.params.input_channels * round_up(columns.size(), kLanes);
    float* panel = packed + (columns.begin * Block<F>::kPoints * plan.params.input_channels);
    pack_panel(plan, weight, columns, panel);
    for (float* at = panel; at < panel + stride; at += kLanes) {
      transform_square<3, F::kPoints, F::weights>(
          [&](int row, int column) { return load(at + (((row * 3) + column) * stride)); },
          [&](int row, const Vec(&values)[F::kPoints]) {
            for (int column = 0; column < F::kPoints; ++column) {
              store(at + (((row * F::kPoints) + column) * stride), values[column]);
            }
          });
    }
  }
}

int64_t block_tiles(const ConvParams& params, int64_t points) {
  const int64_t tile_floats = points * (params.input_channels + (Panels::kMaxWidth * kLanes));
  return smaller(larger(kBlockFloats / tile_floats, 24), 48);
}

template <typename F>
void plan_for(ProductPlan& plan, int threads) {
  const ConvParams& params = plan.params;
  const Panels panels(params.output_channels);
  const int64_t tiles = output_pixels(tiling_of<F>(params).window);
  plan.pack = pack<F>;
  plan.packed_size = Block<F>::kPoints * params.input_channels * panels.padded_columns();
  plan.pack_tasks = {panels.count(),
                     kPackCycles * static_cast<double>(plan.packed_size) / static_cast<double>(panels.count())};
  plan.run = run<F>;
  // Tasks that share their rows each transform them, so columns are cut only to give every thread a task.
  cut_into_tasks(plan, {tiles, panels.count()}, block_tiles(params, Block<F>::kPoints), threads, 1,
                 static_cast<double>(tiles) * static_cast<double>(plan.packed_size));
  Scratch scratch;
  const Block<F> block(plan, scratch);
  plan.scratch_size = scratch.size();
}

// The cycles for `rows` rows through `points` matrices of weights, which come from memory once in a run.
double product_cycles(const ConvParams& params, int64_t rows, int64_t points) {
  constexpr double kFloatsPerCycle = 1;
  const auto weights = static_cast<double>(points * params.input_channels * round_up(params.output_channels, kLanes));
  const double multiplying = static_cast<double>(rows) * weights / kProductsPerCycle;
  const double fetching = weights / kFloatsPerCycle;
  // The two mostly overlap.
  return multiplying > fetching ? multiplying + (fetching / 3) : fetching + (multiplying / 3);
}

template <typename F>
double winograd_cycles(const ConvParams& params) {
  // Transforming one channel at one point takes as long as this many multiply-adds.
  constexpr double kTransformProducts = 6;
  const int64_t tiles = output_pixels(tiling_of<F>(params).window);
  const int64_t channels = params.input_channels + round_up(params.output_channels, kLanes);
  return product_cycles(params, tiles, Block<F>::kPoints) +
         (static_cast<double>(tiles * Block<F>::kPoints * channels) * kTransformProducts / kProductsPerCycle);
}

bool is_plain_3_tap(const WindowAxis& axis) { return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1; }

}  // namespace

bool suits_winograd(const ConvParams& params) {
  const Window& window = params.window;
  const bool planar =
      window.depth.kernel == 1 && window.depth.input == 1 && window.depth.output == 1 && window.depth.pad_begin == 0;
  return planar && is_plain_3_tap(window.height) && is_plain_3_tap(window.width) && params.groups == 1 &&
         params.input_channels >= kLanes;
}

ConvMethod cheapest_method(const ConvParams& params, ConvMethod direct) {
  // Winograd's weights are larger and slower to pack, so it has to win clearly.
  constexpr double kMargin = 1.1;
  double plain = product_cycles(params, output_pixels(params.window), kTaps);
  if (direct == ConvMethod::Dots) plain *= 2.0 * static_cast<double>(params.output_channels) / kLanes;
  const double small = winograd_cycles<Winograd2>(params) * kMargin;
  const double large = winograd_cycles<Winograd4>(params) * kMargin * kMargin;
  if (plain <= small && plain <= large) return direct;
  return small <= large ? ConvMethod::Winograd2 : ConvMethod::Winograd4;
}

void plan_winograd(ProductPlan& plan, ConvMethod method, int threads) {
  const bool small = method == ConvMethod::Winograd2;
  plan.name = plan.format = small ? "winograd2" : "winograd4";
  (small ? plan_for<Winograd2> : plan_for<Winograd4>)(plan, threads);
}

}  // namespace minirt::kernels::MINIRT_ISA
