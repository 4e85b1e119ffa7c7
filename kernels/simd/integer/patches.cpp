// Copies the windows of a convolution into the rows of a matrix.
//
// All writes are whole vectors and go from the first byte of a row to the last, so what one writes too much the next
// mends.
#include "simd/integer/functions.h"

namespace minirt::kernels::MINIRT_ISA::integer {
namespace {

class PatchWriter {
 public:
  MINIRT_INLINE PatchWriter(const uint8_t* input_end, ByteCoding coding, uint8_t flip)
      : input_end_(input_end),
        flip_(Bytes{} + flip),
        padding_(Bytes{} + static_cast<uint8_t>(coding.zero_point ^ coding.flip ^ flip)) {}

  MINIRT_INLINE void pad(uint8_t* target, int64_t count) const {
    for (int64_t at = 0; at < count; at += kVectorBytes) write(target + at, padding_);
  }

  /// Whether whole vectors may be read for the bytes before `end`.
  MINIRT_INLINE bool may_overrun(const uint8_t* end) const { return input_end_ - end >= kVectorBytes; }

  /// `count` is positive.
  MINIRT_INLINE void copy_overrunning(uint8_t* target, const uint8_t* source, int64_t count) const {
    write(target, read<Bytes>(source) ^ flip_);
    for (int64_t at = kVectorBytes; at < count; at += kVectorBytes)
      write(target + at, read<Bytes>(source + at) ^ flip_);
  }

  /// `runs` of them, of `count` bytes each.
  MINIRT_INLINE void copy_runs(uint8_t* target, int64_t target_stride, const uint8_t* source, int64_t source_stride,
                               int64_t runs, int64_t count) const {
    if (count > kVectorBytes) {
      for (; runs > 0; --runs, target += target_stride, source += source_stride)
        copy_overrunning(target, source, count);
      return;
    }
#pragma GCC unroll 4
    for (; runs > 0; --runs, target += target_stride, source += source_stride)
      write(target, read<Bytes>(source) ^ flip_);
  }

  MINIRT_INLINE void copy(uint8_t* target, const uint8_t* source, int64_t count) const {
    if (may_overrun(source + count)) return copy_overrunning(target, source, count);
#pragma GCC unroll 1
    for (int64_t at = 0; at < count; ++at) target[at] = source[at] ^ flip_[0];
  }

 private:
  const uint8_t* input_end_;
  Bytes flip_;
  Bytes padding_;
};

/// One output line of one image.
struct OutputLine {
  /// The group's first channel in the image's first pixel.
  const uint8_t* image;
  int64_t d;
  int64_t h;
};

/// Any window, tap by tap.
[[gnu::noinline]] void gather_window(const ConvParams& conv, int64_t channels, const PatchWriter& writer,
                                     const OutputLine& line, int64_t w, uint8_t* row) {
  const Window& window = conv.window;
  for (int64_t kd = 0; kd < window.depth.kernel; ++kd) {
    const int64_t d = input_position(window.depth, line.d, kd);
    for (int64_t kh = 0; kh < window.height.kernel; ++kh) {
      const int64_t h = input_position(window.height, line.h, kh);
      const bool has_line = is_inside(d, window.depth.input) && is_inside(h, window.height.input);
      const int64_t first_pixel = has_line ? ((d * window.height.input) + h) * window.width.input : 0;
      for (int64_t kw = 0; kw < window.width.kernel; ++kw, row += channels) {
        const int64_t position = input_position(window.width, w, kw);
        if (has_line && is_inside(position, window.width.input)) {
          writer.copy(row, line.image + ((first_pixel + position) * window.input_pixel_stride), channels);
        } else {
          writer.pad(row, channels);
        }
      }
    }
  }
}

bool is_clear_of_padding(const WindowAxis& axis, int64_t output) {
  return input_position(axis, output, 0) >= 0 && input_position(axis, output, axis.kernel - 1) < axis.input;
}

void gather_line(const ConvParams& conv, const PatchWriter writer, const OutputLine& line, Range outputs, uint8_t* rows,
                 int64_t row_stride) {
  const WindowAxis width = conv.window.width;
  const WindowAxis height = conv.window.height;
  const int64_t pixel_stride = conv.window.input_pixel_stride;
  const int64_t channels = group_inputs(conv);
  // Away from the edges of a plane, each line of a window may be one run of bytes.
  const bool has_runs = (width.kernel == 1 || (width.dilation == 1 && pixel_stride == channels)) &&
                        conv.window.depth.kernel == 1 && is_clear_of_padding(conv.window.depth, line.d) &&
                        is_clear_of_padding(height, line.h);
  const int64_t first_line =
      has_runs ? (input_position(conv.window.depth, line.d, 0) * height.input) + input_position(height, line.h, 0) : 0;
  const int64_t run = width.kernel * channels;
  const int64_t run_stride = has_runs && height.kernel > 1 ? height.dilation * width.input * pixel_stride : 0;
  const int64_t reach = ((height.kernel - 1) * run_stride) + run;
  const auto window_at = [&](int64_t w) {
    return line.image + (((first_line * width.input) + input_position(width, w, 0)) * pixel_stride);
  };
  Range inner{has_runs ? outputs.begin : outputs.end, outputs.end};
  while (inner.size() > 0 && !is_clear_of_padding(width, inner.begin)) ++inner.begin;
  while (inner.size() > 0 &&
         !(is_clear_of_padding(width, inner.end - 1) && writer.may_overrun(window_at(inner.end - 1) + reach))) {
    --inner.end;
  }

  const auto row_of = [&](int64_t w) { return rows + ((w - outputs.begin) * row_stride); };
  for (int64_t w = outputs.begin; w < inner.begin; ++w) gather_window(conv, channels, writer, line, w, row_of(w));
  for (int64_t kh = 0; kh < height.kernel && inner.size() > 0; ++kh) {
    writer.copy_runs(row_of(inner.begin) + (kh * run), row_stride, window_at(inner.begin) + (kh * run_stride),
                     width.stride * pixel_stride, inner.size(), run);
  }
  for (int64_t w = inner.end; w < outputs.end; ++w) gather_window(conv, channels, writer, line, w, row_of(w));
}

}  // namespace

void gather_patches(const ConvParams& conv, const IntegerProductData& data, int64_t group, Range pixels, uint8_t flip,
                    uint8_t* rows, int64_t row_stride) {
  if (conv.input_channels == 0) return;
  const Window& window = conv.window;
  const PatchWriter writer(end_of_input(conv, data.x), data.x_coding, flip);
  const int64_t image_size = window.depth.input * window.height.input * window.width.input * window.input_pixel_stride;
  for (int64_t line = pixels.begin / window.width.output; line * window.width.output < pixels.end; ++line) {
    const int64_t start = line * window.width.output;
    const Range outputs{larger(pixels.begin - start, 0), smaller(pixels.end - start, window.width.output)};
    const int64_t plane = line / window.height.output;
    const uint8_t* image = data.x + (plane / window.depth.output * image_size) + (group * group_inputs(conv));
    gather_line(conv, writer, {image, plane % window.depth.output, line % window.height.output}, outputs, rows,
                row_stride);
    rows += outputs.size() * row_stride;
  }
}

}  // namespace minirt::kernels::MINIRT_ISA::integer
