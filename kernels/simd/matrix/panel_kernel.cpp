// The register-tiled microkernel: each element of a few rows is broadcast, and multiplied by a row of a panel.
#include "simd/matrix/microkernel.h"

namespace minirt::kernels::MINIRT_ISA {
namespace {

// A panel is taken in slices of at most this depth, which stay in the cache while all rows pass.
constexpr int64_t kSliceDepth = 384;
// So many rows take less time to multiply than the weights take to come from memory.
constexpr int kFewRows = 3;

// NEON multiplies by any one lane of a vector, so it loads a vector of each row where the others broadcast an element.
#ifdef __aarch64__
constexpr bool kMultipliesByLane = true;
#else
constexpr bool kMultipliesByLane = false;
#endif

// Besides its sums a tile needs a row of weights, a broadcast element, and a product where multiplying and adding
// are two instructions. Each row's pointer takes a general register, which limits them to eight. By lane, each row
// takes a vector register too, and GCC spills unless six are left for the weights.
constexpr int tile_height(int width) {
  if (kMultipliesByLane) return static_cast<int>(smaller((kRegisters - 6) / (width + 1), 8));
  const int spare = kRegisters == 16 && kLanes == 4 ? 2 : 1;
  return static_cast<int>(smaller((kRegisters - width - spare) / width, 8));
}

// The prefetches for each two rows of a panel, such that three tiles between them fetch as much as one reads.
constexpr int prefetch_count(int width) { return static_cast<int>(divide_up(2 * width * kLanes, 3 * kLineFloats)); }

// One slice of a panel, and the part of the rows that meets it.
struct Slice {
  Rows rows;
  const float* weight;
  // The columns in the last vector.
  int64_t tail;
  Target target;
  // Each step along the depth prefetches here, and moves on.
  std::uintptr_t prefetch;
  std::uintptr_t prefetch_step;
};

template <int kHeight, int kWidth>
class Tile {
 public:
  MINIRT_INLINE explicit Tile(const Slice& slice) {
#pragma GCC unroll 4
    for (int v = 0; v < kWidth; ++v) {
      const Vec bias = slice.target.bias_at(v * kLanes, v + 1 < kWidth ? kLanes : slice.tail);
      for (int row = 0; row < kHeight; ++row) sums_[row][v] = bias;
      for (int row = kHeight; row < kHeight + kOddRow; ++row) sums_[row][v] = Vec(0.0F);
    }
  }

  MINIRT_INLINE void accumulate(const Slice& slice, int64_t first_row, int64_t segments, std::uintptr_t& prefetch) {
    const Rows& rows = slice.rows;
    const float* weight = slice.weight;
    const float* const* starts = rows.starts + first_row;
    const std::uintptr_t prefetch_step = slice.prefetch_step;
    for (; segments > 0; --segments, starts += rows.count) {
      const float* x[kHeight];
      for (int row = 0; row < kHeight; ++row) x[row] = starts[row];
      int64_t k = rows.offset;
      const int64_t last = k + rows.length - 1;
      if constexpr (kHeight <= kFewRows) step_through_quarters(x, rows.length / 4, k, weight);
      for (; kMultipliesByLane && k + kLanes - 1 <= last; k += kLanes, weight += kLanes * kWidth * kLanes) {
        prefetch_for(kLanes, prefetch, prefetch_step);
        step_through_lanes(x, k, weight);
      }
      for (; k < last; k += 2, weight += 2 * kWidth * kLanes) {
        prefetch_for(2, prefetch, prefetch_step);
        step(x, k, weight, sums_);
        step(x, k + 1, weight + (kWidth * kLanes), sums_ + kOddRow);
      }
      if (rows.length % 2 != 0) {
        step(x, k, weight, sums_);
        weight += kWidth * kLanes;
      }
    }
    for (int row = 0; row < kOddRow; ++row) {
      for (int v = 0; v < kWidth; ++v) sums_[row][v] += sums_[kOddRow + row][v];
    }
  }

  MINIRT_INLINE void write(const Target& target, int64_t first_row, int64_t tail) {
    if (target.addend != nullptr) {
      const float* addend = target.addend + (first_row * target.addend_stride);
#pragma GCC unroll 8
      for (int row = 0; row < kHeight; ++row, addend += target.addend_stride) {
        for (int v = 0; v + 1 < kWidth; ++v) sums_[row][v] += load(addend + (v * kLanes));
        sums_[row][kWidth - 1] += load_partial(addend + ((kWidth - 1) * kLanes), tail);
      }
    }
    if (target.clamps) {
#pragma GCC unroll 8
      for (int row = 0; row < kHeight; ++row) {
        for (int v = 0; v < kWidth; ++v) sums_[row][v] = target.clamp(sums_[row][v]);
      }
    }
    const int64_t stride = target.y_stride;
    float* y = target.y + (first_row * stride);
#pragma GCC unroll 8
    for (int row = 0; row < kHeight; ++row, y += stride) {
      for (int v = 0; v + 1 < kWidth; ++v) store(y + (v * kLanes), sums_[row][v]);
      store_partial(y + ((kWidth - 1) * kLanes), sums_[row][kWidth - 1], tail);
    }
  }

 private:
  // A small tile would wait for its own sums, so it keeps those of the odd steps apart, from this row on.
  static constexpr int kOddRow = kHeight * kWidth <= 4 ? kHeight : 0;

  // A few rows only wait for their weights, which arrive faster in four streams than in one.
  MINIRT_INLINE void step_through_quarters(const float* const* x, int64_t quarter, int64_t& k, const float*& weight) {
    for (int64_t i = 0; i < quarter; ++i) {
#pragma GCC unroll 1
      for (int64_t at = i; at < 2 * quarter; at += quarter) {
        step(x, k + at, weight + (at * kWidth * kLanes), sums_);
        step(x, k + at + (2 * quarter), weight + ((at + (2 * quarter)) * kWidth * kLanes), sums_ + kOddRow);
      }
    }
    k += 4 * quarter;
    weight += 4 * quarter * kWidth * kLanes;
  }

  MINIRT_INLINE static void prefetch_for(int steps, std::uintptr_t& address, std::uintptr_t increment) {
    for (int i = 0; i < steps / 2 * prefetch_count(kWidth); ++i, address += increment) {
      __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
    }
  }

  MINIRT_INLINE static void step(const float* const* x, int64_t k, const float* weight, Vec (*sums)[kWidth]) {
    Vec w[kWidth];
    for (int v = 0; v < kWidth; ++v) w[v] = load(weight + (v * kLanes));
#pragma GCC unroll 8
    for (int row = 0; row < kHeight; ++row) {
      const Vec element(x[row][k]);
      for (int v = 0; v < kWidth; ++v) sums[row][v] = multiply_add(element, w[v], sums[row][v]);
    }
  }

  MINIRT_INLINE void step_through_lanes(const float* const* x, int64_t k, const float* weight) {
    Floats elements[kHeight];
    for (int row = 0; row < kHeight; ++row) elements[row] = to_floats(load(x[row] + k));
#pragma GCC unroll 4
    for (int lane = 0; lane < kLanes; ++lane, weight += kWidth * kLanes) {
      Vec(*sums)[kWidth] = sums_ + (lane % 2 * kOddRow);
      for (int v = 0; v < kWidth; ++v) {
        const Vec w = load(weight + (v * kLanes));
        for (int row = 0; row < kHeight; ++row) sums[row][v] = multiply_add(w, Vec(elements[row][lane]), sums[row][v]);
      }
    }
  }

  Vec sums_[kOddRow + kHeight][kWidth];
};

// Whether these rows are one segment of zeros. With a wide dilation, most taps of most tiles are.
MINIRT_INLINE bool is_padding(const Rows& rows, int64_t first, int64_t count) {
  for (int64_t row = first; row < first + count; ++row) {
    if (rows.starts[row] != rows.zeros) [[likely]] {
      return false;
    }
  }
  return rows.segments == 1;
}

template <int kHeight, int kWidth>
[[gnu::noinline]] void multiply_tiles(Slice& slice, int64_t first_row, int64_t tiles) {
  std::uintptr_t prefetch = slice.prefetch;
  for (; tiles > 0; --tiles, first_row += kHeight) {
    const int64_t segments = is_padding(slice.rows, first_row, kHeight) ? 0 : slice.rows.segments;
    Tile<kHeight, kWidth> tile(slice);
    tile.accumulate(slice, first_row, segments, prefetch);
    // The mask for the tail is made anew, since no register is free to keep it.
    tile.write(slice.target, first_row, opaque(slice.tail));
  }
  slice.prefetch = prefetch;
}

template <int kWidth, int kHeight = tile_height(kWidth)>
MINIRT_INLINE void multiply_tiles_of(int64_t height, Slice& slice, int64_t first_row, int64_t tiles) {
  if (height == kHeight) {
    multiply_tiles<kHeight, kWidth>(slice, first_row, tiles);
  } else if constexpr (kHeight > 1) {
    multiply_tiles_of<kWidth, kHeight - 1>(height, slice, first_row, tiles);
  }
}

// Tiles differ in height by one at most, since a low one has too few sums to keep the multipliers busy.
template <int kWidth>
void multiply_slice(Slice& slice, bool prefetch) {
  constexpr int kHeight = tile_height(kWidth);
  const int64_t rows = slice.rows.count;
  const int64_t tiles = divide_up(rows, kHeight);
  // Prefetching only some lines would keep the hardware from seeing the stream.
  const int64_t step = divide_up(2 * kWidth * sizeof(Vec), tiles * prefetch_count(kWidth));
  if (prefetch && step <= kLineFloats * int64_t{sizeof(float)}) {
    slice.prefetch += slice.rows.segments * slice.rows.length * kWidth * sizeof(Vec);
    slice.prefetch_step = step;
  }
  int64_t height = kHeight;
  while (tiles * (height - 1) >= rows) --height;
  const int64_t low_tiles = (tiles * height) - rows;
  multiply_tiles_of<kWidth>(height, slice, 0, tiles - low_tiles);
  if (low_tiles > 0) multiply_tiles_of<kWidth>(height - 1, slice, (tiles - low_tiles) * height, low_tiles);
}

template <int kWidth = Panels::kMaxWidth>
MINIRT_INLINE void multiply_slice_of(int64_t width, Slice& slice, bool prefetch) {
  if (width == kWidth) {
    slice.prefetch = reinterpret_cast<std::uintptr_t>(slice.weight);
    multiply_slice<kWidth>(slice, prefetch);
  } else if constexpr (kWidth > 1) {
    multiply_slice_of<kWidth - 1>(width, slice, prefetch);
  }
}

}  // namespace

void multiply_by_panel(const Rows& rows, const float* panel, int64_t columns, const Target& target, bool prefetch) {
  const int64_t width = divide_up(columns, kLanes);
  Slice slice{rows, panel, columns - ((width - 1) * kLanes), target, 0, 0};
  if (rows.segments * rows.length <= kSliceDepth || rows.count <= kFewRows) {
    multiply_slice_of(width, slice, prefetch);
    return;
  }
  // A slice is several segments, or a part of one. Those after the first add to y, and only the last clamps.
  const int64_t groups = divide_up(rows.segments, larger(kSliceDepth / rows.length, 1));
  const int64_t parts = divide_up(rows.length, kSliceDepth);
  for (int64_t group = 0; group < groups; ++group) {
    const Range segments = piece(rows.segments, groups, group);
    for (int64_t part = 0; part < parts; ++part) {
      const Range depth = piece(rows.length, parts, part);
      slice.rows.starts = rows.starts + (segments.begin * rows.count);
      slice.rows.segments = segments.size();
      slice.rows.length = depth.size();
      slice.rows.offset = rows.offset + depth.begin;
      slice.target.clamps = target.clamps && group + 1 == groups && part + 1 == parts;
      multiply_slice_of(width, slice, prefetch);
      slice.weight += segments.size() * depth.size() * width * kLanes;
      slice.target.bias = nullptr;
      slice.target.addend = target.y;
      slice.target.addend_stride = target.y_stride;
    }
  }
}

}  // namespace minirt::kernels::MINIRT_ISA
