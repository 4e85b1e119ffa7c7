#include "reference/random_numbers.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace minirt::kernels::reference {

double RandomStream::uniform(int digits) {
  counter_ += 0x9e3779b97f4a7c15U;
  std::uint64_t bits = counter_;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  bits ^= bits >> 31U;
  return static_cast<double>(bits >> (64 - digits)) / static_cast<double>(std::uint64_t{1} << digits);
}

double RandomStream::normal() {
  // The Box-Muller transform.
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

bool RandomStream::categorical(std::span<const double> logits, double* cumulative, std::span<std::int64_t> samples) {
  if (logits.empty()) return false;
  const double largest = *std::max_element(logits.begin(), logits.end());
  double total = 0;
  double* end = cumulative;
  for (const double logit : logits) {
    total += std::exp(logit - largest);
    *end++ = total;
  }
  if (std::isnan(total)) return false;
  for (std::int64_t& sample : samples) sample = std::upper_bound(cumulative, end - 1, uniform() * total) - cumulative;
  return true;
}

}  // namespace minirt::kernels::reference
