// Random numbers that depend on nothing but their seed, whatever the platform or its standard library.
#pragma once

#include <cstdint>
#include <span>

namespace minirt::kernels::reference {

/// SplitMix64: a counter, scrambled.
class RandomStream {
 public:
  explicit RandomStream(std::uint64_t seed) : counter_(seed) {}

  /// A multiple of 2^-digits in [0, 1), so that a float with that many digits holds it without rounding up to 1.
  double uniform(int digits = 53);

  /// Of mean 0 and deviation 1.
  double normal();

  /// Fills `samples` with classes, drawn with the probabilities softmax(logits). `cumulative` is scratch memory as
  /// long as `logits`. False if the logits give no distribution: one is NaN or infinity, or all are minus infinity.
  bool categorical(std::span<const double> logits, double* cumulative, std::span<std::int64_t> samples);

 private:
  std::uint64_t counter_;
};

}  // namespace minirt::kernels::reference
