// Linear attention, one token after another.
#include "reference/linear_attention.h"

#include <algorithm>
#include <cmath>

namespace minirt::kernels::reference {
namespace {

using std::int64_t;

/// One head's [keys][values] matrix.
struct State {
  float* matrix;
  int64_t keys;
  int64_t values;

  void decay(const float* logarithms, int64_t stride) const {
    for (int64_t k = 0; k < keys; ++k) {
      const float factor = std::exp(logarithms[k * stride]);
      for (int64_t v = 0; v < values; ++v) matrix[(k * values) + v] *= factor;
    }
  }

  void recall(const float* key, float scale, float* value) const {
    std::fill_n(value, values, 0.0F);
    for (int64_t k = 0; k < keys; ++k) {
      const float weight = scale * key[k];
      for (int64_t v = 0; v < values; ++v) value[v] += weight * matrix[(k * values) + v];
    }
  }

  void remember(const float* key, const float* value) const {
    for (int64_t k = 0; k < keys; ++k) {
      for (int64_t v = 0; v < values; ++v) matrix[(k * values) + v] += key[k] * value[v];
    }
  }
};

void take_token(const LinearAttentionParams& params, const LinearAttentionData& data, const State& state, int64_t token,
                int64_t head, float* scratch) {
  const int64_t slot = (token * params.heads) + head;
  const int64_t key_slot = slot / params.heads_per_key;
  const float* key = data.key + (key_slot * params.key_size);
  const float* value = data.value + (slot * params.value_size);
  if (data.log_decay != nullptr) {
    const bool for_each_key = params.decay_width != params.heads;
    state.decay(data.log_decay + (for_each_key ? slot * params.key_size : slot), for_each_key ? 1 : 0);
  }
  if (data.rate != nullptr) {
    const float rate = data.rate[params.rate_width == params.heads ? slot : token];
    state.recall(key, 1, scratch);
    for (int64_t v = 0; v < params.value_size; ++v) scratch[v] = rate * (value[v] - scratch[v]);
    value = scratch;
  }
  state.remember(key, value);
  for (int64_t query = 0; query < params.queries_per_head; ++query) {
    state.recall(data.query + (((key_slot * params.queries_per_head) + query) * params.key_size), params.scale,
                 data.y + (((slot * params.queries_per_head) + query) * params.value_size));
  }
  const int64_t area = params.key_size * params.value_size;
  if (data.every_state != nullptr) std::copy_n(state.matrix, area, data.every_state + (slot * area));
}

}  // namespace

void linear_attention(const LinearAttentionParams& params, const LinearAttentionData& data, float* scratch,
                      int64_t first, int64_t last) {
  const int64_t area = params.key_size * params.value_size;
  for (int64_t head = first; head < last; ++head) {
    const State state{data.state + (head * area), params.key_size, params.value_size};
    if (data.past_state != nullptr) {
      std::copy_n(data.past_state + (head * area), area, state.matrix);
    } else {
      std::fill_n(state.matrix, area, 0.0F);
    }
    const int64_t first_token = head / params.heads * params.times;
    for (int64_t time = 0; time < params.times; ++time) {
      take_token(params, data, state, first_token + time, head % params.heads, scratch);
    }
  }
}

}  // namespace minirt::kernels::reference
