// The calling thread's floating-point control register.
#pragma once

#include <cstdint>

namespace minirt::runtime {

using FloatMode = std::uint64_t;

FloatMode float_mode();
void set_float_mode(FloatMode mode);

/// `mode` with denormal inputs and results treated as zero, or not.
FloatMode with_denormals_flushed(FloatMode mode, bool flushed);

/// Gives the thread back the mode that it had.
class FloatModeScope {
 public:
  FloatModeScope() : outer_(float_mode()), current_(outer_) {}
  FloatModeScope(const FloatModeScope&) = delete;
  FloatModeScope& operator=(const FloatModeScope&) = delete;
  ~FloatModeScope() { change_to(outer_); }

  void flush_denormals(bool flushed) { change_to(with_denormals_flushed(current_, flushed)); }

 private:
  // Writing the register stalls the pipeline.
  void change_to(FloatMode mode) {
    if (mode != current_) set_float_mode(mode);
    current_ = mode;
  }

  FloatMode outer_;
  FloatMode current_;
};

}  // namespace minirt::runtime
