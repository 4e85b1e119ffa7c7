// The recurrence of linear attention, with optional gating and the delta rule.
#pragma once

#include <cstdint>

namespace minirt::kernels::reference {

struct LinearAttentionParams {
  std::int64_t times = 0;
  /// Of values and states.
  std::int64_t heads = 0;
  /// At least one of these two is 1. Heads that share a key share their query too.
  std::int64_t queries_per_head = 1;
  std::int64_t heads_per_key = 1;
  std::int64_t key_size = 0;
  std::int64_t value_size = 0;
  /// For each token: `heads`, or `heads * key_size`.
  std::int64_t decay_width = 0;
  /// For each token: `heads`, or 1.
  std::int64_t rate_width = 0;
  float scale = 1;
};

/// States are dense [batch][heads][key_size][value_size], and all else is dense [batch][times][...].
struct LinearAttentionData {
  const float* query;
  const float* key;
  const float* value;
  /// These three may be null: for a state of zeros, for no gating, and for plain sums in place of the delta rule.
  const float* past_state;
  const float* log_decay;
  const float* rate;
  float* y;
  float* state;
  /// The state after each token. May be null.
  float* every_state;
};

/// Computes the heads [first, last), counted through the batch. `scratch` holds `value_size` floats.
void linear_attention(const LinearAttentionParams& params, const LinearAttentionData& data, float* scratch,
                      std::int64_t first, std::int64_t last);

}  // namespace minirt::kernels::reference
