#include "support/numbers.h"

#include <doctest/doctest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>

namespace minirt::test {
namespace {

constexpr std::size_t kGuardBytes = 256;
constexpr std::byte kGuardByte{0xff};

template <typename T>
std::string describe_difference(std::span<const T> got, std::span<const T> expected, double tolerance) {
  std::ostringstream message;
  message.precision(9);
  if (got.size() != expected.size()) {
    message << got.size() << " elements, expected " << expected.size();
    return message.str();
  }
  double scale = 0;
  for (const double value : expected) scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double a = got[i];
    const double b = expected[i];
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    if (std::isfinite(b) && std::abs(a - b) <= tolerance * (std::abs(b) + scale)) continue;
    message << "element " << i << " of " << got.size() << " is " << a << ", expected " << b;
    break;
  }
  return message.str();
}

}  // namespace

// SplitMix64.
std::uint64_t Random::next() {
  std::uint64_t z = state_ += 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31U);
}

std::int64_t Random::integer(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(high - low + 1));
}

float Random::real(float low, float high) {
  return low + ((high - low) * static_cast<float>(next() >> 40U) * 0x1p-24F);
}

std::vector<float> Random::reals(std::int64_t count, float low, float high) {
  std::vector<float> values(static_cast<std::size_t>(count));
  for (float& value : values) value = real(low, high);
  return values;
}

std::string difference(std::span<const float> got, std::span<const float> expected, double tolerance) {
  return describe_difference(got, expected, tolerance);
}

std::string difference(std::span<const double> got, std::span<const double> expected, double tolerance) {
  return describe_difference(got, expected, tolerance);
}

GuardedFloats::GuardedFloats(std::int64_t count) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(float);
  const std::size_t usable = (kGuardBytes + bytes + page - 1) / page * page;
  void* memory = mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(memory != MAP_FAILED);
  mapping_ = {static_cast<std::byte*>(memory), usable + page};
  mprotect(&mapping_[usable], page, PROT_NONE);
  values_ = {reinterpret_cast<float*>(&mapping_[usable - bytes]), static_cast<std::size_t>(count)};
  std::ranges::fill(mapping_.subspan(usable - bytes - kGuardBytes, kGuardBytes), kGuardByte);
  std::ranges::fill(values_, std::numeric_limits<float>::quiet_NaN());
}

GuardedFloats::GuardedFloats(std::span<const float> values) : GuardedFloats(static_cast<std::int64_t>(values.size())) {
  std::ranges::copy(values, values_.begin());
}

GuardedFloats::~GuardedFloats() {
  const auto* first = reinterpret_cast<const std::byte*>(values_.data());
  const bool guard_intact = std::all_of(first - kGuardBytes, first, [](std::byte b) { return b == kGuardByte; });
  CHECK(guard_intact);
  munmap(mapping_.data(), mapping_.size());
}

}  // namespace minirt::test
