// Turns window attributes into output sizes and pads.
#include "ops/nn/window.h"

#include <algorithm>
#include <array>
#include <limits>
#include <string_view>

namespace minirt::runtime {
namespace {

using kernels::WindowAxis;

/// Keeps every product of two attributes, and kernels' 32-bit indices, from overflowing.
constexpr int64_t kLargestAttribute = std::numeric_limits<std::int32_t>::max();
/// Kernels walk the taps of a weight without channels too, and no memory limit bounds those.
constexpr int64_t kMostEmptyTaps = 4096;

std::vector<int64_t> read_list(const Attributes& attributes, std::string_view name, int64_t least) {
  std::vector<int64_t> values = attributes.get_ints(name);
  for (const int64_t value : values) {
    require(value >= least, name, least > 0 ? " must be positive, but is " : " must not be negative, but is ", values);
    require(value <= kLargestAttribute, name, " is too large: ", values);
  }
  return values;
}

void require_length(const std::vector<int64_t>& values, std::string_view name, std::size_t length) {
  require(values.empty() || values.size() == length, name, " must have ", length, " values, but is ", values);
}

int64_t value_or(const std::vector<int64_t>& values, std::size_t index, int64_t fallback) {
  return values.empty() ? fallback : values[index];
}

/// From the first tap to the last.
int64_t extent(const WindowAxis& axis) {
  return ir::checked_add(ir::checked_multiply(axis.kernel - 1, axis.dilation), 1);
}

int64_t divide_up(int64_t a, int64_t b) { return (a / b) + (a % b > 0 ? 1 : 0); }

}  // namespace

WindowAttributes::WindowAttributes(const Attributes& attributes, WindowKind kind)
    : strides_(read_list(attributes, "strides", 1)), pads_(read_list(attributes, "pads", 0)) {
  if (kind != WindowKind::Columns) kernel_shape_ = Dims(read_list(attributes, "kernel_shape", 1));
  if (kind != WindowKind::Unpool) dilations_ = read_list(attributes, "dilations", 1);
  if (kind == WindowKind::Pool) ceil_mode_ = attributes.get_bool("ceil_mode", false);
  if (kind == WindowKind::ConvTranspose) {
    output_padding_ = read_list(attributes, "output_padding", 0);
    output_shape_ = read_list(attributes, "output_shape", 0);
  }
  if (kind == WindowKind::Unpool || kind == WindowKind::Columns || attributes.get_string("auto_pad", "").empty())
    return;
  auto_pad_ = static_cast<AutoPad>(attributes.get_choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}));
  // Beside auto_pad, exporters write zeros or the pads that it comes to.
  if (auto_pad_ != AutoPad::NotSet && std::ranges::count(pads_, 0) == std::ssize(pads_)) pads_.clear();
  require(auto_pad_ != AutoPad::Valid || pads_.empty(), "pads ", pads_, " contradict auto_pad");
}

Dims WindowAttributes::kernel_of(const Shape& weight) const {
  const Dims kernel = weight.slice(2);
  for (const int64_t length : kernel) {
    require(length <= kLargestAttribute, "the weight ", weight, " has a kernel size above ", kLargestAttribute);
  }
  require(!weight.contains(0) || kernel.contains(kUnknown) || ir::element_count(kernel) <= kMostEmptyTaps,
          "the weight ", weight, " is empty, so its kernel may have at most ", kMostEmptyTaps, " taps");
  if (kernel_shape_.empty()) return kernel;
  require(ir::may_equal(kernel, kernel_shape_), "kernel_shape is ", kernel_shape_, ", but the weight is ", weight);
  return kernel_shape_;
}

WindowAxes WindowAttributes::declared_axes(const Shape& image, const Dims& kernel) const {
  require(image.rank() >= 3, "the input must have a batch, channels and at least one more axis, but is ", image);
  const std::size_t count = image.size() - 2;
  require(kernel.size() == count, kernel_shape_.empty() ? "the kernel " : "kernel_shape ", kernel, " must have ", count,
          " axes for the input ", image);
  require(!kernel.contains(0), "the kernel ", kernel, " is empty");
  require_length(strides_, "strides", count);
  require_length(dilations_, "dilations", count);
  require_length(pads_, "pads", 2 * count);

  WindowAxes axes;
  for (int i = 0; i < kernel.rank(); ++i) {
    axes.push_back({.input = image[i + 2],
                    .output = kUnknown,
                    .kernel = kernel[i],
                    .stride = value_or(strides_, i, 1),
                    .dilation = value_or(dilations_, i, 1),
                    .pad_begin = value_or(pads_, i, 0),
                    .pad_end = value_or(pads_, count + i, 0)});
  }
  return axes;
}

void WindowAttributes::share_padding(WindowAxis& axis, int64_t total) const {
  const int64_t padding = std::max<int64_t>(total, 0);
  require(!pads_to_same() || pads_.empty() || axis.pad_begin + axis.pad_end == padding || axis.input == 0, "pads ",
          pads_, " contradict auto_pad, which pads an axis of ", axis.input, " by ", padding);
  axis.pad_begin = auto_pad_ == AutoPad::SameUpper ? padding / 2 : padding - (padding / 2);
  axis.pad_end = padding - axis.pad_begin;
}

int64_t WindowAttributes::count_windows(const WindowAxis& axis) const {
  const int64_t room = ir::checked_add(axis.input, axis.pad_begin + axis.pad_end) - extent(axis);
  if (!ceil_mode_) return room < 0 ? 0 : (room / axis.stride) + 1;
  const int64_t count = divide_up(room, axis.stride) + 1;
  // Rounding up must not add a window that starts beyond the image.
  const bool last_is_outside = count - 1 >= divide_up(axis.input + axis.pad_begin, axis.stride);
  return std::max<int64_t>(last_is_outside ? count - 1 : count, 0);
}

WindowAxes WindowAttributes::slide(const Shape& image, const Dims& kernel) const {
  WindowAxes axes = declared_axes(image, kernel);
  for (WindowAxis& axis : axes) {
    if (axis.input == kUnknown) continue;
    if (pads_to_same()) axis.output = divide_up(axis.input, axis.stride);
    if (axis.kernel == kUnknown) continue;
    if (pads_to_same()) {
      share_padding(axis, ir::checked_add((axis.output - 1) * axis.stride, extent(axis)) - axis.input);
    } else {
      axis.output = count_windows(axis);
    }
    require(axis.output > 0 || axis.input == 0, "the input ", image, " is too small for the kernel ", kernel,
            ", which spans ", extent(axis), " where the padded input has ", axis.input + axis.pad_begin + axis.pad_end,
            "; see kernel_shape, dilations and pads");
  }
  return axes;
}

WindowAxes WindowAttributes::spread(const Shape& image, const Dims& kernel) const {
  WindowAxes axes = declared_axes(image, kernel);
  require_length(output_padding_, "output_padding", axes.size());
  // Some exporters list the batch and the channels too.
  const std::size_t skipped = output_shape_.size() == image.size() ? 2 : 0;
  require_length(output_shape_, "output_shape", axes.size() + skipped);

  for (std::size_t i = 0; i < axes.size(); ++i) {
    WindowAxis& axis = axes[i];
    const bool size_is_given = !output_shape_.empty() || pads_to_same();
    if (size_is_given) axis.output = value_or(output_shape_, skipped + i, ir::multiply_dims(axis.input, axis.stride));
    if (axis.input == kUnknown || axis.kernel == kUnknown) continue;

    const int64_t reach = ir::checked_add(extent(axis), value_or(output_padding_, i, 0));
    const int64_t uncropped = ir::checked_add(ir::checked_multiply(axis.input - 1, axis.stride), reach);
    if (size_is_given) {
      share_padding(axis, uncropped - axis.output);
    } else {
      axis.output = uncropped - axis.pad_begin - axis.pad_end;
      require(axis.output >= 0, "pads ", pads_, " crop more than the whole output for the input ", image);
    }
  }
  return axes;
}

Shape windowed_shape(int64_t batch, int64_t channels, const WindowAxes& axes) {
  Shape shape{batch, channels};
  for (const WindowAxis& axis : axes) shape.push_back(axis.output);
  return shape;
}

kernels::Window make_window(const WindowAxes& axes, const Operand& x, const Operand& y) {
  std::array<WindowAxis, 3> padded;
  if (axes.size() > padded.size()) {
    fail(ErrorCode::Unsupported, "a window can slide over at most 3 axes, but the input is ", x.shape);
  }
  std::copy_backward(axes.begin(), axes.end(), padded.end());
  if (x.shape.slice(2).contains(0)) {
    // Every window misses an empty image, so no kernel need walk its other axes, however long they are.
    for (WindowAxis& axis : padded) axis.input = 0;
  }
  return {.batch = x.shape[0],
          .depth = padded[0],
          .height = padded[1],
          .width = padded[2],
          .input_pixel_stride = x.pixel_stride(),
          .output_pixel_stride = y.pixel_stride()};
}

kernels::Window window_over_planes(const WindowAxes& axes, const Operand& x, const Operand& y) {
  kernels::Window window = make_window(axes, x, y);
  window.batch *= x.shape[1];
  window.input_pixel_stride = window.output_pixel_stride = 1;
  return window;
}

}  // namespace minirt::runtime
