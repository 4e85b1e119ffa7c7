// Shares pooling among threads, and takes one axis after the other where that is quicker.
#include <algorithm>
#include <limits>

#include "backends/simd/simd_backend.h"
#include "reference/pool.h"
#include "simd/vector_kernels.h"

namespace minirt::runtime {
namespace {

using kernels::PoolOp;
using kernels::PoolParams;
using kernels::WindowAxis;

/// Rough cycles for each element that is read, and for starting on a pixel.
constexpr double kTapCost = 0.25;
constexpr double kPixelCost = 20;

bool is_flat(const kernels::Window& window) {
  return window.depth.input == 1 && window.depth.output == 1 && window.depth.kernel == 1 && window.depth.pad_begin == 0;
}

/// The pixels of a line, with the padding before it and as much after it as a window touches.
int64_t padded_length(const WindowAxis& axis) {
  const int64_t reach = ((axis.output - 1) * axis.stride) + ((axis.kernel - 1) * axis.dilation) + 1;
  return std::max(reach, axis.pad_begin + axis.input);
}

/// Planes, and dense pixels that would leave most lanes idle.
bool has_narrow_pixels(const PoolParams& params) {
  constexpr int64_t kMostChannels = 4;
  const kernels::Window& window = params.window;
  return is_flat(window) && params.channels <= kMostChannels && window.input_pixel_stride == params.channels &&
         window.output_pixel_stride == params.channels && window.width.input >= 8 && window.width.pad_begin >= 0 &&
         padded_length(window.width) <= 4 * window.width.input;
}

/// Pools a band of lines at a time: down into padded lines, and then along those. In both steps the pooling kernel
/// takes a whole line for the channels of one pixel.
template <typename Element>
class LinePool {
 public:
  LinePool(PrepareContext& plan, const kernels::VectorKernelsOf<Element>& vector, const PoolParams& params,
           const Address& x, const Address& y)
      : vector_(vector), params_(params), x_(x), y_(y) {
    constexpr int64_t kBandElements = 4096;
    pitch_ = padded_length(params.window.width) * params.channels;
    band_ = std::clamp<int64_t>(kBandElements / pitch_, 1, params.window.height.output);
    scratch_ = plan.temporary(kDTypeOf<Element>, {plan.thread_count(), 2, band_, pitch_});
  }

  void operator()(RunContext& run) const {
    const kernels::Window& window = params_.window;
    const int64_t lines = window.height.output;
    const double cost = (2 * kPixelCost) + (kTapCost * pitch_ * (window.height.kernel + window.width.kernel));
    run.threads().parallel_for(window.batch * lines, cost, [&](int64_t first, int64_t last, int thread) {
      Element* padded = run.data<Element>(scratch_) + (2 * thread * band_ * pitch_);
      // The padding stays, since only the lines' insides are written.
      const Element nothing = params_.op == PoolOp::Max ? -std::numeric_limits<float>::infinity() : 0;
      vector_.copy({1, band_ * pitch_, {}, {1, 0}}, &nothing, padded);
      for (int64_t count = 0; first < last; first += count) {
        count = std::min(std::min(band_, last - first), lines - (first % lines));
        pool_down(run.data<Element>(x_), first, count, padded);
        pool_along(padded, count, run.data<Element>(y_) + (first * window.width.output * params_.channels));
      }
    });
  }

 private:
  void pool_down(const Element* x, int64_t first, int64_t count, Element* padded) const {
    WindowAxis down = params_.window.height;
    const int64_t line = params_.window.width.input * params_.channels;
    x += first / down.output * down.input * line;
    down.pad_begin -= first % down.output * down.stride;
    down.output = count;
    vector_.pool({params_.op, {.width = down, .input_pixel_stride = line, .output_pixel_stride = pitch_}, line}, x,
                 padded + (params_.window.width.pad_begin * params_.channels), 0, 1);
  }

  /// With a stride it pools at every pixel, and then picks.
  void pool_along(Element* padded, int64_t count, Element* y) const {
    const WindowAxis& width = params_.window.width;
    const int64_t channels = params_.channels;
    const int64_t line = width.output * channels;
    const bool picks = width.stride > 1;
    Element* pooled = picks ? padded + (band_ * pitch_) : y;
    const WindowAxis along{count * pitch_, count, width.kernel, pitch_, width.dilation * channels};
    vector_.pool({params_.op,
                  {.width = along, .input_pixel_stride = 1, .output_pixel_stride = picks ? pitch_ : line},
                  (((width.output - 1) * width.stride) + 1) * channels},
                 padded, pooled, 0, 1);
    if (channels == 1 && width.stride == 2) {
      vector_.copy({count, line, {line, pitch_}, {1, 2}}, pooled, y);
    } else {
      for (int64_t row = 0; picks && row < count; ++row) {
        vector_.copy({width.output, channels, {channels, width.stride * channels}, {1, 1}}, pooled + (row * pitch_),
                     y + (row * line));
      }
    }
    if (params_.op == PoolOp::Max) return;
    int64_t left = 0;
    while (left < width.output && mend_average(left, count, y)) ++left;
    int64_t right = width.output - 1;
    while (right > left && mend_average(right, count, y)) --right;
  }

  /// A column near the edge has been divided by more taps than count. False for any other.
  [[gnu::noinline]] bool mend_average(int64_t column, int64_t count, Element* y) const {
    const WindowAxis& width = params_.window.width;
    const kernels::reference::Taps taps = kernels::reference::taps_at(width, column);
    const int64_t counted = params_.op == PoolOp::Average ? taps.inside : taps.padded;
    if (counted == width.kernel) return false;
    const float factor = static_cast<float>(width.kernel) / static_cast<float>(std::max<int64_t>(counted, 1));
    for (int64_t row = 0; row < count; ++row) {
      Element* pixel = y + (((row * width.output) + column) * params_.channels);
      for (int64_t channel = 0; channel < params_.channels; ++channel) pixel[channel] = pixel[channel] * factor;
    }
    return true;
  }

  const kernels::VectorKernelsOf<Element>& vector_;
  PoolParams params_;
  Address x_;
  Address y_;
  /// The elements of a padded line, and the lines of a band.
  int64_t pitch_;
  int64_t band_;
  Address scratch_;
};

/// Whether two passes save more taps than the image between them costs.
bool repays_two_passes(const kernels::Window& window) {
  const double height = window.height.kernel;
  const double width = window.width.kernel;
  return is_flat(window) && window.width.stride == 1 && window.width.input > 0 &&
         window.width.input <= 2 * window.width.output && height * width > 2 * (height + width);
}

}  // namespace

void SimdBackend::pool(PrepareContext& plan, const PoolParams& params, const Operand& x, const Operand& y) const {
  const kernels::Window& window = params.window;
  const bool is_narrow = has_narrow_pixels(params);
  if (!is_narrow && repays_two_passes(window)) {
    const Operand between =
        plan.temporary(y.dtype, {window.batch, window.height.output, window.width.input, params.channels});
    PoolParams down = params;
    PoolParams along = params;
    down.window.width = {.input = window.width.input, .output = window.width.input};
    along.window.height = {.input = window.height.output, .output = window.height.output};
    down.window.output_pixel_stride = along.window.input_pixel_stride = params.channels;
    SimdBackend::pool(plan, down, x, between);
    return SimdBackend::pool(plan, along, between, y);
  }
  const int64_t rows = window.batch * window.depth.output * window.height.output;
  const double taps = static_cast<double>(window.depth.kernel) * window.height.kernel * window.width.kernel;
  const double cost = window.width.output * (kPixelCost + (taps * params.channels * kTapCost));
  with_kernels_for(y, [&]<typename Element>(const kernels::InstructionSetOf<Element>& isa) {
    if (is_narrow) return plan.emit({kernel_name(isa, "pool_lines")}, LinePool(plan, isa.vector, params, x, y));
    plan.emit({kernel_name(isa, "pool")},
              [=, x = Address(x), y = Address(y), kernel = isa.vector.pool](RunContext& run) {
                run.threads().parallel_for(rows, cost, [&](int64_t begin, int64_t end, int /*thread*/) {
                  kernel(params, run.data<Element>(x), run.data<Element>(y), begin, end);
                });
              });
  });
}

}  // namespace minirt::runtime
