// What one Session's plans are made for and run with.
#pragma once

#include <atomic>
#include <cstddef>

#include "backends/accelerator.h"
#include "backends/backend.h"
#include "core/threads/thread_pool.h"
#include "ops/registry.h"

namespace minirt::runtime {

class Environment {
 public:
  const Registry& registry;
  const Backend& cpu;
  ThreadPool& threads;

  /// Both are null for a model on the CPU.
  const Accelerator* accelerator = nullptr;
  DeviceQueue* queue = nullptr;
  bool allow_fallback = true;

  bool profile = false;
  std::atomic<bool> cancelled = false;

  const Backend& backend(bool on_device) const { return on_device ? accelerator->backend() : cpu; }

  ir::Block allocate(std::size_t bytes, bool on_device) const {
    return on_device ? accelerator->allocate(bytes) : ir::allocate_block(bytes);
  }

  void stop_if_cancelled() const {
    if (cancelled.load(std::memory_order_relaxed)) fail(ErrorCode::Cancelled, "the run was cancelled");
  }
};

}  // namespace minirt::runtime
