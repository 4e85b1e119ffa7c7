// Each format is a function that gives element `i` of a block. The numbers in it are the offsets of the block's fields.
#include "reference/gguf_blocks.h"

#include <cmath>
#include <cstring>

#include "minirt/float16.hpp"

namespace minirt::kernels::reference {
namespace gguf {
namespace {

using Bytes = const std::uint8_t*;

float half(Bytes at) {
  Float16 number;
  std::memcpy(&number.bits, at, sizeof number.bits);
  return static_cast<float>(number);
}

/// Code `i` of a field in which each run of `run` bytes holds its first codes in the low `bits` of those bytes, the
/// next ones in the bits above, and so on.
int code(Bytes field, int bits, int run, int i) {
  const int per_run = run * 8 / bits;
  return (field[(i / per_run * run) + (i % run)] >> (i % per_run / run * bits)) & ((1 << bits) - 1);
}

int signed_byte(Bytes field, int i) { return static_cast<std::int8_t>(field[i]); }

float times(float scale, int whole) { return scale * static_cast<float>(whole); }

/// The fifth bits come first.
int five_bits(Bytes field, int i) { return code(field + 4, 4, 16, i) + (16 * code(field, 1, 1, i)); }

int nonlinear_level(int index) {
  constexpr int kLevels[] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
  return kLevels[index];
}

/// Twice a float with a sign, two bits of exponent and one of mantissa.
int doubled_e2m1(int bits) {
  const int exponent = (bits / 2) % 4;
  const int size = exponent == 0 ? bits % 2 : (2 + (bits % 2)) << (exponent - 1);
  return bits >= 8 ? -size : size;
}

/// For q4_k and q5_k, in which each 32 elements have a scale and an offset of six bits.
float in_sub_block(Bytes block, int i, int value) {
  const int sub_block = i / 32;
  const auto six_bits = [&](int which) {
    const int byte = block[4 + (4 * which) + (sub_block % 4)];
    return sub_block < 4 ? byte % 64 : code(block + 12, 4, 4, (4 * which) + (sub_block % 4)) + (16 * (byte / 64));
  };
  return times(times(half(block), six_bits(0)), value) - times(half(block + 2), six_bits(1));
}

float q1_0(Bytes b, int i) { return times(half(b), (2 * code(b + 2, 1, 1, i)) - 1); }
float q2_0(Bytes b, int i) { return times(half(b), code(b + 2, 2, 1, i) - 1); }
float q4_0(Bytes b, int i) { return times(half(b), code(b + 2, 4, 16, i) - 8); }
float q4_1(Bytes b, int i) { return times(half(b), code(b + 4, 4, 16, i)) + half(b + 2); }
float q5_0(Bytes b, int i) { return times(half(b), five_bits(b + 2, i) - 16); }
float q5_1(Bytes b, int i) { return times(half(b), five_bits(b + 4, i)) + half(b + 2); }
float q8_0(Bytes b, int i) { return times(half(b), signed_byte(b + 2, i)); }
float q8_1(Bytes b, int i) { return times(half(b), signed_byte(b + 4, i)); }

float q2_k(Bytes b, int i) {
  const int scales = b[i / 16];
  return times(times(half(b + 80), scales % 16), code(b + 16, 2, 32, i)) - times(half(b + 82), scales / 16);
}

float q3_k(Bytes b, int i) {
  const int scale = code(b + 96, 4, 8, i / 16) + (16 * code(b + 104, 2, 4, i / 16)) - 32;
  return times(times(half(b + 108), scale), code(b + 32, 2, 32, i) + (4 * code(b, 1, 32, i)) - 4);
}

float q4_k(Bytes b, int i) { return in_sub_block(b, i, code(b + 16, 4, 32, i)); }
float q5_k(Bytes b, int i) { return in_sub_block(b, i, code(b + 48, 4, 32, i) + (16 * code(b + 16, 1, 32, i))); }

float q6_k(Bytes b, int i) {
  const int value = code(b, 4, 64, i) + (16 * code(b + 128, 2, 32, i)) - 32;
  return times(times(half(b + 208), signed_byte(b + 192, i / 16)), value);
}

float q8_k(Bytes b, int i) {
  float scale = 0;
  std::memcpy(&scale, b, sizeof scale);
  return times(scale, signed_byte(b + 4, i));
}

float iq4_nl(Bytes b, int i) { return times(half(b), nonlinear_level(code(b + 2, 4, 16, i))); }

float iq4_xs(Bytes b, int i) {
  const int scale = code(b + 4, 4, 1, i / 32) + (16 * code(b + 2, 2, 1, i / 32)) - 32;
  return times(times(half(b), scale), nonlinear_level(code(b + 8, 4, 16, i)));
}

/// A byte is a fraction of 256 whose digits in base 3 are five codes. Runs of 32, 16 and 4 bytes follow each other.
float tq1_0(Bytes b, int i) {
  const int start = i < 160 ? 0 : (i < 240 ? 32 : 48);
  const int run = i < 160 ? 32 : (i < 240 ? 16 : 4);
  const int within = i - (5 * start);
  int fraction = b[start + (within % run)];
  for (int digit = 0; digit < within / run; ++digit) fraction = fraction * 3 % 256;
  return times(half(b + 52), (fraction * 3 / 256) - 1);
}

float tq2_0(Bytes b, int i) { return times(half(b + 64), code(b, 2, 32, i) - 1); }

float mxfp4(Bytes b, int i) { return times(std::ldexp(1.0F, b[0] - 128), doubled_e2m1(code(b + 1, 4, 16, i))); }

/// Each 16 elements have a scale with four bits of exponent and three of mantissa, whose NaN counts as 0.
float nvfp4(Bytes b, int i) {
  const int bits = b[i / 16] == 127 ? 0 : b[i / 16] % 128;
  const float half_scale = bits < 8 ? times(0x1p-10F, bits) : std::ldexp(times(0x1p-11F, 8 + (bits % 8)), bits / 8);
  return times(half_scale, doubled_e2m1(code(b + 4, 4, 8, i)));
}

template <float (&kElement)(Bytes, int), int kElements>
constexpr GgufFormat format(std::string_view name, int bytes) {
  return {name, kElements, bytes, [](Bytes block, float* y) {
            for (int i = 0; i < kElements; ++i) y[i] = kElement(block, i);
          }};
}

constexpr GgufFormat kFormats[] = {
    format<q1_0, 128>("q1_0", 18),      format<q2_0, 64>("q2_0", 18),    format<q4_0, 32>("q4_0", 18),
    format<q4_1, 32>("q4_1", 20),       format<q5_0, 32>("q5_0", 22),    format<q5_1, 32>("q5_1", 24),
    format<q8_0, 32>("q8_0", 34),       format<q8_1, 32>("q8_1", 36),    format<q2_k, 256>("q2_k", 84),
    format<q3_k, 256>("q3_k", 110),     format<q4_k, 256>("q4_k", 144),  format<q5_k, 256>("q5_k", 176),
    format<q6_k, 256>("q6_k", 210),     format<q8_k, 256>("q8_k", 292),  format<iq4_nl, 32>("iq4_nl", 18),
    format<iq4_xs, 256>("iq4_xs", 136), format<tq1_0, 256>("tq1_0", 54), format<tq2_0, 256>("tq2_0", 66),
    format<mxfp4, 32>("mxfp4", 17),     format<nvfp4, 64>("nvfp4", 36),
};

}  // namespace
}  // namespace gguf

std::span<const GgufFormat> gguf_formats() { return gguf::kFormats; }

}  // namespace minirt::kernels::reference
