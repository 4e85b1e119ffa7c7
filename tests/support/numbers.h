// Seeded data, and the comparison of results.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace minirt::test {

/// The same sequence for the same seed, on every platform.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  /// In [low, high], both included.
  std::int64_t integer(std::int64_t low, std::int64_t high);
  float real(float low = -1, float high = 1);
  bool chance(float probability) { return real(0, 1) < probability; }
  std::vector<float> reals(std::int64_t count, float low = -1, float high = 1);

 private:
  std::uint64_t next();

  std::uint64_t state_;
};

inline constexpr double kTolerance = 1e-5;

/// Empty if every element is within tolerance * (|expected| + the largest finite |expected|), and else a description
/// of the first that is not. NaN matches NaN, and a tolerance of 0 demands equality.
///   CHECK(difference(got, expected) == "");
std::string difference(std::span<const float> got, std::span<const float> expected, double tolerance = kTolerance);
std::string difference(std::span<const double> got, std::span<const double> expected, double tolerance = kTolerance);

/// Floats that end where readable memory ends, so that a kernel that strays past them crashes. A guard zone before
/// them is checked on destruction.
class GuardedFloats {
 public:
  explicit GuardedFloats(std::span<const float> values);
  /// Filled with NaN, which shows any element that a kernel fails to write.
  explicit GuardedFloats(std::int64_t count);
  GuardedFloats(const GuardedFloats&) = delete;
  GuardedFloats& operator=(const GuardedFloats&) = delete;
  ~GuardedFloats();

  float* data() const { return values_.data(); }
  operator std::span<const float>() const { return values_; }

 private:
  std::span<std::byte> mapping_;
  std::span<float> values_;
};

}  // namespace minirt::test
