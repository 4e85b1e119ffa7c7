// All the forms that have been made of one Model's weights.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "core/constant.h"
#include "ir/spare_memory.h"

namespace minirt::runtime {

/// Keeps forms from one process to the next. Safe to share between threads.
class FormCache {
 public:
  virtual ~FormCache() = default;

  /// What `make` gives for `source`, though perhaps flat.
  virtual Tensor form(const Tensor& source, const FormKey& key, MakeForm make) = 0;
  /// Keeps what has been asked for so far, and nothing later.
  virtual void save() = 0;
};

/// A form is spare if no plan holds it and its source is still there to make it from again. The store keeps a few of
/// those, and none once memory runs short. Shared between threads.
class WeightStore final : public ir::SpareMemory {
 public:
  /// Enough for the few layers that go back and forth between two formats as shapes change.
  static constexpr std::size_t kMostSpareBytes = std::size_t{16} << 20U;

  /// `cache` may be null.
  explicit WeightStore(std::shared_ptr<FormCache> cache = nullptr, std::size_t most_spare_bytes = kMostSpareBytes)
      : cache_(std::move(cache)), most_spare_bytes_(most_spare_bytes) {}

  /// The form of `source` called `key`: packed, converted or uploaded. Only the first caller makes it; others wait.
  /// Finding one allocates nothing.
  std::shared_ptr<Constant> derive(const std::shared_ptr<Constant>& source, const FormKey& key, MakeForm make);

  /// For the end of a run, whose plans then hold all that it needs. If forms have been made since the last call, it
  /// frees the spare ones that were asked for longest ago.
  void settle();

  void free_spare() override;

 private:
  /// Frees the spare forms that were last asked for before `time`, if `frees`. Gives the bytes of the other spare ones.
  std::size_t sweep(std::uint64_t time, bool frees);

  std::shared_ptr<FormCache> cache_;
  std::size_t most_spare_bytes_;
  std::atomic<std::uint64_t> clock_ = 0;
  std::atomic<bool> is_settled_ = false;

  std::mutex mutex_;
  /// Each constant with forms. They hang from it, so that they go when it does.
  std::vector<std::weak_ptr<Constant>> sources_;
};

}  // namespace minirt::runtime
