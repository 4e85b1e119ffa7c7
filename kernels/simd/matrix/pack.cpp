#include "simd/matrix/pack.h"

#include "simd/shuffles.h"

namespace minirt::kernels::MINIRT_ISA {
namespace {

// The source of a panel. Its depth is [inputs][taps].
struct Source {
  const Element* first;
  int64_t inputs;
  int64_t taps;
  int64_t depth_stride;
  int64_t column_stride;
  int64_t columns;
  float alpha;
};

// Walks the rows of a panel in the source's order.
class PanelRows {
 public:
  PanelRows(const Source& source, Element* panel)
      : width_(round_up(source.columns, kLanes)),
        tap_stride_(source.inputs * width_),
        taps_(source.taps),
        row_(panel) {}

  MINIRT_INLINE Element* next() {
    Element* row = row_ + (tap_ * tap_stride_);
    if (++tap_ == taps_) {
      tap_ = 0;
      row_ += width_;
    }
    return row;
  }

 private:
  int64_t width_;
  int64_t tap_stride_;
  int64_t taps_;
  Element* row_;
  int64_t tap_ = 0;
};

void copy_rows(const Source& source, Element* panel) {
  PanelRows rows(source, panel);
  for (int64_t k = 0; k < source.inputs * source.taps; ++k) {
    const Element* from = source.first + (k * source.depth_stride);
    Element* row = rows.next();
    for (int64_t column = 0; column < source.columns; column += kLanes) {
      store(row + column, load_partial(from + column, smaller(source.columns - column, kLanes)) * Vec(source.alpha));
    }
  }
}

// For a source whose depth is contiguous: a vector's worth of columns, from `column` on.
void transpose_columns(const Source& source, int64_t column, Element* panel) {
  const int64_t depth = source.inputs * source.taps;
  const int64_t columns = source.columns - column;
  const Element* from = source.first + (column * source.column_stride);
  PanelRows rows(source, panel + column);
  for (int64_t k = 0; k < depth; k += kLanes) {
    const int64_t count = smaller(depth - k, kLanes);
    Vec square[kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) {
      square[i] = i < columns ? load_partial(from + (i * source.column_stride) + k, count) : Vec(0.0F);
    }
    // Most columns are too short for the hardware to follow, so this fetches the next call's, front to back.
    for (int64_t i = 0; i < kLanes * kLanes; i += kLineFloats) {
      prefetch_line(from, (kLanes * (source.column_stride + k)) + i);
    }
    transpose_square(square);
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) {
      if (i < count) store(rows.next(), square[i] * Vec(source.alpha));
    }
  }
}

void gather_rows(const Source& source, Element* panel) {
  PanelRows rows(source, panel);
  for (int64_t k = 0; k < source.inputs * source.taps; ++k) {
    const Element* from = source.first + (k * source.depth_stride);
    Element* row = rows.next();
    store(row + round_up(source.columns, kLanes) - kLanes, Vec(0.0F));
    for (int64_t column = 0; column < source.columns; ++column) {
      row[column] = from[column * source.column_stride] * source.alpha;
    }
  }
}

void pack_taps(const ProductPlan& plan, const Element* weight, Element* packed, int64_t first, int64_t last) {
  const int64_t channels = plan.params.groups;
  const int64_t taps = tap_count(plan.params.window);
  for (int64_t tap = first; tap < last; ++tap) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      packed[(tap * channels) + channel] = weight[(channel * taps) + tap];
    }
  }
}

}  // namespace

void pack_panel(const ProductPlan& plan, const Element* weight, Range columns, Element* panel) {
  const Source source{weight + (columns.begin * plan.weight_column_stride),
                      group_inputs(plan.params),
                      tap_count(plan.params.window),
                      plan.weight_depth_stride,
                      plan.weight_column_stride,
                      columns.size(),
                      plan.alpha};
  if (source.column_stride == 1) {
    copy_rows(source, panel);
  } else if (source.depth_stride == 1) {
    for (int64_t column = 0; column < source.columns; column += kLanes) transpose_columns(source, column, panel);
  } else {
    gather_rows(source, panel);
  }
}

void pack_columns(const ProductPlan& plan, const Element* weight, Element* packed, int64_t first, int64_t last) {
  const int64_t inputs = group_inputs(plan.params);
  const int64_t taps = tap_count(plan.params.window);
  packed += first * taps * inputs;
  for (int64_t column = first; column < last; ++column) {
    const Element* from = weight + (column * plan.weight_column_stride);
    for (int64_t tap = 0; tap < taps; ++tap) {
      for (int64_t input = 0; input < inputs; ++input)
        *packed++ = from[((input * taps) + tap) * plan.weight_depth_stride];
    }
  }
}

void plan_tap_packing(ProductPlan& plan) {
  plan.format = "taps";
  plan.pack = pack_taps;
  plan.pack_tasks = {tap_count(plan.params.window), static_cast<double>(plan.params.groups)};
  plan.packed_size = plan.pack_tasks.count * plan.params.groups;
}

}  // namespace minirt::kernels::MINIRT_ISA
