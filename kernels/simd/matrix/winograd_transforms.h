// The one-dimensional transforms of Winograd's F(m,3): m outputs of a 3-tap filter from m + 2 products.
#pragma once

#include "simd/vec.h"

namespace minirt::kernels::MINIRT_ISA {

/// For an axis that is convolved directly.
struct Untransformed {
  static constexpr int kTaps = 1;
  static constexpr int kOutputs = 1;
  static constexpr int kPoints = 1;

  MINIRT_INLINE static void weights(const Vec (&g)[kTaps], Vec (&u)[kPoints]) { u[0] = g[0]; }
  MINIRT_INLINE static void inputs(const Vec (&d)[kPoints], Vec (&v)[kPoints]) { v[0] = d[0]; }
  MINIRT_INLINE static void outputs(const Vec (&m)[kPoints], Vec (&y)[kOutputs]) { y[0] = m[0]; }
};

/// Evaluates at 0, 1, -1 and infinity.
struct Winograd2 {
  static constexpr int kTaps = 3;
  static constexpr int kOutputs = 2;
  static constexpr int kPoints = 4;

  MINIRT_INLINE static void weights(const Vec (&g)[kTaps], Vec (&u)[kPoints]) {
    const Vec even = g[0] + g[2];
    u[0] = g[0];
    u[1] = (even + g[1]) * Vec(0.5F);
    u[2] = (even - g[1]) * Vec(0.5F);
    u[3] = g[2];
  }

  MINIRT_INLINE static void inputs(const Vec (&d)[kPoints], Vec (&v)[kPoints]) {
    v[0] = d[0] - d[2];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  MINIRT_INLINE static void outputs(const Vec (&m)[kPoints], Vec (&y)[kOutputs]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

/// Evaluates at 0, a, -a, b, -b and infinity, where b = 1 / a = sqrt(2). Points so close to the unit circle lose
/// fewer digits than the usual 1 and 2, in as many instructions.
struct Winograd4 {
  static constexpr int kTaps = 3;
  static constexpr int kOutputs = 4;
  static constexpr int kPoints = 6;
  static constexpr float kB = 1.41421356237F;  // NOLINT(modernize-use-std-numbers)
  static constexpr float kA = kB / 2;

  /// x * factor + y
  MINIRT_INLINE static Vec scaled(Vec x, float factor, Vec y) { return multiply_add(x, Vec(factor), y); }

  MINIRT_INLINE static void weights(const Vec (&g)[kTaps], Vec (&u)[kPoints]) {
    const Vec even_a = scaled(g[2], 0.5F, g[0]);
    const Vec even_b = scaled(g[2], 2, g[0]);
    u[0] = g[0];
    u[1] = scaled(g[1], kA, even_a) * Vec(-2.0F / 3);
    u[2] = scaled(g[1], -kA, even_a) * Vec(-2.0F / 3);
    u[3] = scaled(g[1], kB, even_b) * Vec(1.0F / 6);
    u[4] = scaled(g[1], -kB, even_b) * Vec(1.0F / 6);
    u[5] = g[2];
  }

  MINIRT_INLINE static void inputs(const Vec (&d)[kPoints], Vec (&v)[kPoints]) {
    const Vec even_a = scaled(d[2], -2, d[4]);
    const Vec odd_a = scaled(d[1], -2, d[3]);
    const Vec even_b = scaled(d[2], -0.5F, d[4]);
    const Vec odd_b = scaled(d[1], -0.5F, d[3]);
    v[0] = scaled(d[2], -2.5F, d[0] + d[4]);
    v[1] = scaled(odd_a, kA, even_a);
    v[2] = scaled(odd_a, -kA, even_a);
    v[3] = scaled(odd_b, kB, even_b);
    v[4] = scaled(odd_b, -kB, even_b);
    v[5] = scaled(d[3], -2.5F, d[1] + d[5]);
  }

  MINIRT_INLINE static void outputs(const Vec (&m)[kPoints], Vec (&y)[kOutputs]) {
    const Vec even_a = m[1] + m[2];
    const Vec odd_a = (m[1] - m[2]) * Vec(kA);
    const Vec even_b = m[3] + m[4];
    const Vec odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[1] = scaled(odd_b, kB, odd_a);
    y[2] = scaled(even_b, 2, even_a * Vec(0.5F));
    y[3] = scaled(odd_b, 2 * kB, scaled(odd_a, 0.5F, m[5]));
  }
};

struct TransformSizes {
  int from;
  int to;
};

template <int kFrom, int kTo>
consteval TransformSizes sizes_of(void (* /*transform*/)(const Vec (&)[kFrom], Vec (&)[kTo])) {
  return {kFrom, kTo};
}

/// Transforms a rectangle of vectors down its columns, and then across its rows. `read(row, column)` gives the vectors,
/// column by column, all before the first call to `write(row, results)`.
template <auto kDown, auto kAcross, typename Read, typename Write>
MINIRT_INLINE void transform_tile(const Read& read, const Write& write) {
  constexpr TransformSizes kRows = sizes_of(kDown);
  constexpr TransformSizes kColumns = sizes_of(kAcross);
  Vec half[kRows.to][kColumns.from];
#pragma GCC unroll 6
  for (int column = 0; column < kColumns.from; ++column) {
    Vec from[kRows.from];
    Vec to[kRows.to];
    for (int row = 0; row < kRows.from; ++row) from[row] = read(row, column);
    kDown(from, to);
    for (int row = 0; row < kRows.to; ++row) half[row][column] = to[row];
  }
#pragma GCC unroll 6
  for (int row = 0; row < kRows.to; ++row) {
    Vec to[kColumns.to];
    kAcross(half[row], to);
    write(row, to);
  }
}

}  // namespace minirt::kernels::MINIRT_ISA
