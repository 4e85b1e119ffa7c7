// The threads of one Session.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "ir/function_ref.h"

namespace minirt::runtime {

/// Workers spin briefly after a job, so that the next step finds them awake, and then sleep. fork() copies
/// no threads, so in a child the pool starts new ones when it first needs them.
class ThreadPool {
 public:
  /// Handles the items [begin, end). `thread` is below size(), and selects per-thread scratch memory.
  using Body = ir::FunctionRef<void(std::int64_t begin, std::int64_t end, int thread)>;

  /// `threads` includes the caller. 0 means one for each fast core that the caller may use, within the process's CPU
  /// quota. Workers stay on the fast cores if each thread can have one. `root` goes ahead of the paths in /proc and
  /// /sys.
  explicit ThreadPool(int threads, std::string_view root = {});
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return size_; }

  /// Covers [0, count) with calls to `body`, and returns when all have ended. `cost` is the rough time of one item
  /// in CPU cycles: a job too small to repay a fork runs in one call on the caller, as does one started from inside
  /// another. Each thread starts on its own contiguous share, and then helps the others. Workers take on the
  /// caller's floating-point mode, and the first exception is rethrown here. Nothing is allocated.
  void parallel_for(std::int64_t count, double cost, Body body);

 private:
  class Team;

  void restart_after_fork();

  int size_;
  std::unique_ptr<Team> team_;
};

}  // namespace minirt::runtime
