// Copies that keep the rows, and copies that transpose them in registers.
#include "simd/lanes.h"
#include "simd/shuffles.h"
#include "simd/vector_functions.h"

namespace minirt::kernels::MINIRT_ISA {
namespace {

/// Exchanges the bit kDistance of the row numbers with that of the lane numbers.
template <int kDistance>
MINIRT_INLINE void exchange_blocks(Vec (&rows)[kLanes]) {
#pragma GCC unroll 16
  for (int row = 0; row < kLanes; ++row) {
    if ((row & kDistance) == 0) swap_blocks<kDistance>(rows[row], rows[row + kDistance]);
  }
  if constexpr (2 * kDistance < kLanes) exchange_blocks<2 * kDistance>(rows);
}

/// Up to kLanes by kLanes. With float32 its first step zips pairs of rows, which takes every instruction set one
/// instruction.
template <bool kFull>
[[gnu::noinline]] void transpose_tile(const Element* x, int64_t x_stride, Element* y, int64_t y_stride, int64_t rows,
                                      int64_t columns) {
  const auto read = [&](int row) {
    if constexpr (kFull) return load(x + (row * x_stride));
    return load_partial(x + (smaller(row, rows - 1) * x_stride), columns);
  };
  Vec tile[kLanes];
#pragma GCC unroll 8
  for (int row = 0; row < kLanes; row += 2) {
    const Vec a = read(row);
    const Vec b = read(row + 1);
    tile[row] = kIsHalf ? a : shuffle(a, b, [](int i) { return (i % 2 * kLanes) + (i & ~3) + (i % 4 / 2); });
    tile[row + 1] = kIsHalf ? b : shuffle(a, b, [](int i) { return (i % 2 * kLanes) + (i & ~3) + (i % 4 / 2) + 2; });
  }
  exchange_blocks<kIsHalf ? 1 : 2>(tile);
#pragma GCC unroll 16
  for (int column = 0; column < kLanes; ++column) {
    // Zipping has left the two lowest bits of the column numbers swapped.
    const Vec result = tile[kIsHalf ? column : (column & ~3) + (column % 2 * 2) + (column % 4 / 2)];
    if constexpr (kFull) {
      store(y + (column * y_stride), result);
    } else if (column < columns) {
      store_partial(y + (column * y_stride), result, rows);
    }
  }
}

/// Where the vector that covers `position` starts: the last one overlaps the one before, so as to be whole.
MINIRT_INLINE int64_t vector_start(int64_t position, int64_t length) {
  return larger(smaller(position, length - kLanes), 0);
}

void transpose_tiles(const Transposition& shape, const Element* x, Element* y) {
  // Few enough that the cache lines of x last until the next tiles to the right have used the rest of them.
  constexpr int64_t kBandRows = 64;
  const int64_t rows = smaller(shape.rows, kLanes);
  const int64_t columns = smaller(shape.columns, kLanes);
  const auto tile = rows == kLanes && columns == kLanes ? transpose_tile<true> : transpose_tile<false>;
  for (int64_t band = 0; band < shape.rows; band += kBandRows) {
    for (int64_t j = 0; j < shape.columns; j += kLanes) {
      const int64_t column = vector_start(j, shape.columns);
      for (int64_t i = band; i < smaller(band + kBandRows, shape.rows); i += kLanes) {
        const int64_t row = vector_start(i, shape.rows);
        tile(x + (row * shape.x_stride) + column, shape.x_stride, y + (column * shape.y_stride) + row, shape.y_stride,
             rows, columns);
      }
    }
  }
}

/// Which of the elements of kCount vectors, taken as one run, becomes `element` of another such run.
template <int kCount, bool kInterleave>
constexpr int origin(int element) {
  return kInterleave ? (element % kCount * kLanes) + (element / kCount)
                     : (element % kLanes * kCount) + (element / kLanes);
}

/// Collects vector kOutput of the result from the inputs 0 to kInput.
template <int kCount, bool kInterleave, int kOutput, int kInput = kCount - 1>
MINIRT_INLINE Vec collect(const Vec (&inputs)[kCount]) {
  Vec earlier = inputs[0];
  if constexpr (kInput > 1) earlier = collect<kCount, kInterleave, kOutput, kInput - 1>(inputs);
  return shuffle(earlier, inputs[kInput], [](int lane) {
    const int from = origin<kCount, kInterleave>((kOutput * kLanes) + lane);
    if (from / kLanes == kInput) return kLanes + (from % kLanes);
    return kInput == 1 ? from % kLanes : lane;
  });
}

template <int kCount, bool kInterleave, int kOutput = 0>
MINIRT_INLINE void store_collected(const Vec (&inputs)[kCount], Element* y, int64_t stride) {
  store(y + (kOutput * stride), collect<kCount, kInterleave, kOutput>(inputs));
  if constexpr (kOutput + 1 < kCount) store_collected<kCount, kInterleave, kOutput + 1>(inputs, y, stride);
}

/// Turns kCount rows into dense pixels of that many channels, or back. There are at least kLanes pixels.
template <int kCount, bool kInterleave>
void transpose_narrow(const Transposition& shape, const Element* x, Element* y) {
  const int64_t pixels = kInterleave ? shape.columns : shape.rows;
  const int64_t x_stride = kInterleave ? shape.x_stride : kLanes;
  const int64_t y_stride = kInterleave ? kLanes : shape.y_stride;
  for (int64_t i = 0; i < pixels; i += kLanes) {
    const int64_t pixel = smaller(i, pixels - kLanes);
    Vec inputs[kCount];
    for (int k = 0; k < kCount; ++k) inputs[k] = load(x + (kInterleave ? pixel : pixel * kCount) + (k * x_stride));
    store_collected<kCount, kInterleave>(inputs, y + (kInterleave ? pixel * kCount : pixel), y_stride);
  }
}

using PlaneKernel = void (*)(const Transposition& shape, const Element* x, Element* y);

template <bool kInterleave>
PlaneKernel narrow_kernel(int64_t channels) {
  if (channels == 2) return transpose_narrow<2, kInterleave>;
  if (channels == 3) return transpose_narrow<3, kInterleave>;
  return channels == 4 && kLanes > 4 ? transpose_narrow<4, kInterleave> : transpose_tiles;
}

PlaneKernel choose_kernel(const Transposition& shape) {
  if (shape.rows < kLanes && shape.columns >= kLanes && shape.y_stride == shape.rows) {
    return narrow_kernel<true>(shape.rows);
  }
  if (shape.columns < kLanes && shape.rows >= kLanes && shape.x_stride == shape.columns) {
    return narrow_kernel<false>(shape.columns);
  }
  return transpose_tiles;
}

/// Every second element. The two loads overlap by one, so as not to read beyond the last.
void copy_even_elements(const Element* x, Element* y, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    store(y + i, shuffle(load(x + (2 * i)), load(x + (2 * i) + kLanes - 1),
                         [](int lane) { return 2 * lane < kLanes ? 2 * lane : (2 * lane) + 1; }));
  }
  for (; i < count; ++i) __builtin_memcpy(y + i, x + (2 * i), sizeof(Element));
}

}  // namespace

void copy_rows(const Block& block, const Element* x, Element* y) {
  // Below this many elements, the call to memcpy costs more than it gains.
  constexpr int64_t kLongRow = 512;
  const int64_t columns = block.columns;
  const bool repeats = block.step[1] == 0;
  for (int64_t row = 0; row < block.rows; ++row) {
    const Element* source = x + (row * block.row_stride[1]);
    Element* target = y + (row * block.row_stride[0]);
    if (repeats) {
      const Vec value(*source);
      for_each_vector(columns, [&](int64_t i, auto count) { store(target + i, value, count); });
    } else if (block.step[1] == 2) {
      copy_even_elements(source, target, columns);
    } else if (columns >= kLongRow) {
      __builtin_memcpy(target, source, columns * sizeof(Element));
    } else if (columns >= kLanes) {
      for (int64_t i = 0; i < columns; i += kLanes) {
        const int64_t first = smaller(i, columns - kLanes);
        store(target + first, load(source + first));
      }
    } else {
      store_partial(target, load_partial(source, columns), columns);
    }
  }
}

void interleave_rows(const Block& block, const Element* a, const Element* b, Element* y) {
  const int64_t columns = block.columns;
  for (int64_t row = 0; row < block.rows; ++row) {
    const Element* first = a + (row * block.row_stride[1]);
    const Element* second = b + (row * block.row_stride[2]);
    Element* target = y + (row * block.row_stride[0]);
    for (int64_t i = 0; columns >= kLanes && i < columns; i += kLanes) {
      const int64_t column = smaller(i, columns - kLanes);
      const Vec inputs[] = {load(first + column), load(second + column)};
      store_collected<2, true>(inputs, target + (2 * column), kLanes);
    }
    for (int64_t i = 0; columns < kLanes && i < columns; ++i) {
      target[2 * i] = first[i];
      target[(2 * i) + 1] = second[i];
    }
  }
}

void widen_bytes(const std::uint8_t* __restrict x, std::uint8_t most, Element* __restrict y, int64_t count) {
  for (int64_t i = 0; i < count; ++i) y[i] = x[i] < most ? x[i] : most;
}

void transpose_planes(const Transposition& shape, const Element* x, Element* y) {
  const PlaneKernel kernel = choose_kernel(shape);
  for (int64_t plane = 0; plane < shape.planes; ++plane) {
    kernel(shape, x + (plane * shape.x_plane_stride), y + (plane * shape.y_plane_stride));
  }
}

}  // namespace minirt::kernels::MINIRT_ISA
