// One of a Session's inputs: what the caller has given, and the state that is carried into it.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "api/feed.h"
#include "core/subroutine.h"
#include "minirt/model.hpp"

namespace minirt::runtime {

class InputPort {
 public:
  explicit InputPort(const TensorInfo& info) : info_(&info) {}

  const TensorInfo& info() const { return *info_; }

  /// Fails unless the input can take `feed`.
  void check(const Feed& feed) const;

  /// What every run is fed, or for a carried input the state that it starts from.
  void give(Feed feed);
  const Feed& given() const { return given_; }

  bool is_carried() const { return carried_from >= 0; }
  void set_state(const Feed& feed);
  void reset_state() { state_.reset(); }

  /// The state, or else what has been given.
  const Feed& held() const { return state_ ? *state_ : given_; }
  /// What the next run reads.
  const Feed& present() const { return held() ? held() : stand_in; }
  /// It lasts until the port next changes.
  void describe(Argument& argument);

  /// The output that is carried into it, or -1.
  int carried_from = -1;
  /// What a carried input that holds nothing starts from. Its sizes follow the other inputs until a run succeeds.
  Feed stand_in;

 private:
  const TensorInfo* info_;
  Feed given_;
  std::optional<Feed> state_;
  /// For a sequence or an optional: what the run sees, and its handle.
  Container container_;
  alignas(int64_t) std::array<std::byte, sizeof(int64_t)> handle_{};
};

/// Zeros, for a carried input that has been given nothing to start from. An open axis is as long as the one of its name
/// in another input, and empty if `output` names it otherwise, as it does the length of a cache. Fails on any other.
Feed blank_state(const TensorInfo& input, const TensorInfo& output, std::span<const InputPort> all);

}  // namespace minirt::runtime
