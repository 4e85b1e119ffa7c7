// Multiplies by narrow panels. A few rows only wait for their weights, and widen them in registers. More rows share
// a slice that is widened into scratch memory for the panel kernel.
#include "simd/matrix/narrow.h"
#include "simd/matrix/widen.h"

namespace minirt::kernels::MINIRT_ISA {
namespace {

enum class Widening : std::uint8_t { Float16, BFloat16, Byte, RoundedByte };

constexpr int kNarrowWidth = Panels::kMaxWidth;
constexpr int kNarrowHeight = kRegisters >= 32 ? 6 : 3;
// Up to this many tiles, each widens the weights for itself.
constexpr int kMostWideningTiles = 2;
// Up to this many rows, slices are short enough for the first-level cache, where they are quicker to write.
constexpr int64_t kShortSliceRows = 48;
constexpr int64_t kShortSliceDepth = 96;
constexpr int64_t kPrefetchFloats = 512;

template <Widening kWidening>
struct NarrowPanel {
  static constexpr int kCodeBytes = kWidening >= Widening::Byte ? 1 : 2;

  NarrowPanel(const float* panel, int64_t columns, int dropped)
      : width(round_up(columns, kLanes)),
        scales(panel),
        codes(reinterpret_cast<const std::uint8_t*>(panel + (kCodeBytes == 1 ? 2 * width : 0))),
        dropped_bits(dropped) {}

  // The vector from `column` on, in the row of codes that starts at `row`.
  MINIRT_INLINE Vec widen(const std::uint8_t* row, int64_t column) const {
    const std::uint8_t* source = row + (column * kCodeBytes);
    if constexpr (kCodeBytes == 2) {
      return kWidening == Widening::Float16 ? load_float16(source) : load_bfloat16(source);
    } else {
      const Vec real =
          (whole_numbers(load_unsigned<1>(source)) - load(scales + width + column)) * load(scales + column);
      return kWidening == Widening::RoundedByte ? drop_bits(real, dropped_bits) : real;
    }
  }

  int64_t width;
  const float* scales;
  const std::uint8_t* codes;
  int dropped_bits;
};

[[gnu::noinline]] void put_narrow_tile(const Vec* sums, int64_t height, float alpha, const Target& target) {
  for (int64_t i = 0; i < height * kNarrowWidth; ++i) {
    const int64_t column = i % kNarrowWidth * kLanes;
    target.put(i / kNarrowWidth, column, multiply_add(sums[i], Vec(alpha), target.bias_at(column, kLanes)), kLanes);
  }
}

template <int kRows>
MINIRT_INLINE void clear_narrow_sums(Vec (&sums)[kRows][kNarrowWidth]) {
  for (auto& row : sums) {
    for (Vec& sum : row) sum = Vec(0.0F);
  }
}

// Two rows of sums for one of results are its halves.
template <int kHeight, int kRows>
MINIRT_INLINE void store_narrow_sums(const Vec (&sums)[kRows][kNarrowWidth], Vec* results) {
#pragma GCC unroll 8
  for (int row = 0; row < kHeight; ++row) {
    for (int v = 0; v < kNarrowWidth; ++v) {
      results[(row * kNarrowWidth) + v] = kRows > kHeight ? sums[0][v] + sums[kRows - 1][v] : sums[row][v];
    }
  }
}

// For a panel of the full width. It leaves [kHeight][kNarrowWidth] sums.
template <int kHeight, typename Panel>
[[gnu::noinline]] void multiply_narrow_tile(const Rows& rows, int64_t first, const Panel panel, Vec* results) {
  constexpr int64_t kRowBytes = kNarrowWidth * kLanes * Panel::kCodeBytes;
  // A single row would wait for its own sums, so it takes both halves of the depth at once.
  constexpr int kHalves = kHeight == 1 ? 2 : 1;
  Vec sums[kHalves * kHeight][kNarrowWidth];
  clear_narrow_sums(sums);
  const std::uint8_t* codes = panel.codes;
  const int64_t length = rows.length;
  // Both halves are then fetched a whole panel ahead, so that neither starts cold.
  const int64_t ahead = kHalves == 2 ? smaller(length * kRowBytes / 4, kCachedFloats) : kPrefetchFloats;
  for (int64_t segment = 0; segment < rows.segments; ++segment, codes += length * kRowBytes) {
    const float* x[kHeight];
    for (int row = 0; row < kHeight; ++row) x[row] = rows.starts[(segment * rows.count) + first + row] + rows.offset;
    const auto step = [&](int64_t k, int first_sum) __attribute__((always_inline)) {
      const std::uint8_t* line = codes + (k * kRowBytes);
      for (int i = 0; i < divide_up(kRowBytes, 4 * kLineFloats); ++i) {
        prefetch_line<kHalves == 2 ? 2 : 1>(reinterpret_cast<const float*>(line), ahead + (i * kLineFloats));
      }
      Vec w[kNarrowWidth];
      for (int v = 0; v < kNarrowWidth; ++v) w[v] = panel.widen(line, v * kLanes);
#pragma GCC unroll 8
      for (int row = 0; row < kHeight; ++row) {
        const Vec element(x[row][k]);
        for (int v = 0; v < kNarrowWidth; ++v) add_product(sums[first_sum + row][v], element, w[v]);
      }
    };
    const int64_t half = length / kHalves;
    for (int64_t k = 0; k < half; ++k) {
      step(k, 0);
      if constexpr (kHalves == 2) step(half + k, 1);
    }
    if (half * kHalves < length) step(length - 1, 0);
  }
  store_narrow_sums<kHeight>(sums, results);
}

template <int kHeight = kNarrowHeight, typename Panel>
MINIRT_INLINE void multiply_narrow_rows(const Rows& rows, Range tile, const Panel& panel, Vec* results) {
  if (tile.size() == kHeight) {
    multiply_narrow_tile<kHeight>(rows, tile.begin, panel, results);
  } else if constexpr (kHeight > 1) {
    multiply_narrow_rows<kHeight - 1>(rows, tile, panel, results);
  }
}

template <typename Panel>
struct WidenedSlices : SliceSource {
  static const float* take_next(SliceSource& source, int64_t depth, Upcoming& upcoming) {
    auto& self = static_cast<WidenedSlices&>(source);
    const Panel panel = self.rest;
    const Vec factor(self.alpha);
    const int64_t row_bytes = panel.width * Panel::kCodeBytes;
    float* __restrict target = self.scratch;
    for (int64_t k = 0; k < depth; ++k, target += panel.width) {
      const std::uint8_t* line = panel.codes + (k * row_bytes);
#pragma GCC unroll 4
      for (int64_t column = 0; column < kNarrowWidth * kLanes; column += kLanes) {
        if (column < panel.width) store(target + column, panel.widen(line, column) * factor);
      }
    }
    self.rest.codes += depth * row_bytes;
    upcoming = {reinterpret_cast<const float*>(self.rest.codes), 0, depth * row_bytes / 4};
    return self.scratch;
  }

  Panel rest;
  float alpha;
  float* scratch;
};

template <Widening kWidening>
void multiply_widening(const ProductPlan& plan, const Rows& rows, const float* packed, int64_t columns,
                       const Target& target, float* scratch) {
  using Panel = NarrowPanel<kWidening>;
  const Panel panel(packed, columns, plan.coding->dropped_bits);
  const int64_t tiles = divide_up(rows.count, kNarrowHeight);
  if (tiles > kMostWideningTiles || columns < kNarrowWidth * kLanes) {
    const int64_t depth = rows.count <= kShortSliceRows ? kShortSliceDepth : kSliceDepth;
    WidenedSlices<Panel> slices{{depth, WidenedSlices<Panel>::take_next}, panel, plan.alpha, scratch};
    return multiply_by_slices(rows, slices, columns, target);
  }
  for (int64_t index = 0; index < tiles; ++index) {
    const Range tile = piece(rows.count, tiles, index);
    Vec sums[kNarrowHeight * kNarrowWidth];
    multiply_narrow_rows(rows, tile, panel, sums);
    put_narrow_tile(sums, tile.size(), plan.alpha, target.at(tile.begin, 0));
  }
}

}  // namespace

void multiply_by_narrow_panel(const ProductPlan& plan, const Rows& rows, const float* panel, int64_t columns,
                              const Target& target, float* scratch) {
  const WeightCoding& coding = *plan.coding;
  auto multiply =
      coding.dropped_bits > 0 ? multiply_widening<Widening::RoundedByte> : multiply_widening<Widening::Byte>;
  if (coding.code == WeightCoding::Code::Float16) multiply = multiply_widening<Widening::Float16>;
  if (coding.code == WeightCoding::Code::BFloat16) multiply = multiply_widening<Widening::BFloat16>;
  multiply(plan, rows, panel, columns, target, scratch);
}

}  // namespace minirt::kernels::MINIRT_ISA
