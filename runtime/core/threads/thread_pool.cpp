#include "core/threads/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <new>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "core/threads/float_mode.h"
#include "ir/failure.h"
#include "platform/machine.h"

namespace minirt::runtime {
namespace {

using std::int64_t;

/// Longer than most single-threaded steps between two jobs, and far shorter than a frame.
constexpr std::chrono::microseconds kSpinTime{500};
/// In cycles: about what it costs to hand work, and its data, to another core.
constexpr double kLeastChunkCost = 8000;
/// Enough to even out a slow thread, and few enough to keep claims cheap.
constexpr int64_t kChunksPerThread = 8;

/// The index of the calling thread in the job that it works on, or -1.
thread_local int current_thread = -1;

/// How many fork() calls lie between this process and the one that first asked. Unlike getpid(), it is no system call.
unsigned fork_depth() {
  static unsigned depth = 0;  // It changes only in a new child, which has one thread.
  [[maybe_unused]] static const bool is_counted = [] {
    if (pthread_atfork(nullptr, nullptr, [] { ++depth; }) != 0) throw std::bad_alloc();
    return true;
  }();
  return depth;
}

/// Waits for up to kSpinTime without sleeping, and says whether `done` came true.
template <typename Predicate>
bool spin_until(const Predicate& done) {
  std::chrono::steady_clock::time_point deadline;
  for (int round = 0;; ++round) {
    for (int i = 0; i < 256; ++i) {
      if (done()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#else
      asm volatile("isb");
#endif
    }
    const auto now = std::chrono::steady_clock::now();
    if (round == 0) deadline = now + kSpinTime;
    if (now > deadline) return false;
    if (round >= 4) std::this_thread::yield();  // With more threads than cores, the one we wait for may need ours.
  }
}

}  // namespace

/// The workers, and the job that they share. A worker takes part only if it arrives while the job is open, so the
/// caller never waits for one to wake up.
class ThreadPool::Team {
 public:
  Team(int threads, const cpu_set_t& cores) : cores_(cores), shares_(static_cast<std::size_t>(threads)) {
    try {
      for (int thread = 1; thread < threads; ++thread) workers_.emplace_back([this, thread] { serve(thread); });
    } catch (const std::system_error& error) {
      stop();
      ir::fail(ErrorCode::OutOfMemory, "cannot start ", threads, " threads: ", error.what());
    } catch (...) {
      stop();
      throw;
    }
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() { stop(); }

  const cpu_set_t& cores() const { return cores_; }
  /// Whether the workers are a parent process's. Such a team must be left as it is: its locks may be held for ever,
  /// and its threads can be neither woken nor joined.
  bool is_inherited() const { return fork_depth_ != fork_depth(); }

  void run(int64_t count, int64_t chunk, const Body& body) {
    const auto threads = static_cast<int64_t>(shares_.size());
    for (int64_t thread = 0; thread < threads; ++thread) {
      shares_[thread].next.store(count * thread / threads, std::memory_order_relaxed);
      shares_[thread].end = count * (thread + 1) / threads;
    }
    body_ = &body;
    chunk_ = chunk;
    mode_ = float_mode();

    state_.fetch_add(kJob + kOpen);
    if (sleepers_.load() > 0) wake_all();
    work(0);
    state_.fetch_sub(kOpen);
    while (!spin_until([this] { return state_.load(std::memory_order_acquire) % kOpen == 0; })) {
    }
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  // state_ holds the job's number, whether it is open, and how many workers are inside it.
  static constexpr std::uint64_t kOpen = std::uint64_t{1} << 20U;
  static constexpr std::uint64_t kJob = 2 * kOpen;

  struct alignas(64) Share {
    std::atomic<int64_t> next;
    int64_t end = 0;
  };

  void serve(int thread) {
    platform::stay_on(cores_);
    std::uint64_t last_job = 0;
    const auto has_news = [&] { return state_.load() / kJob != last_job || stopping_.load(); };
    while (true) {
      if (!spin_until(has_news)) {
        std::unique_lock lock(mutex_);
        ++sleepers_;
        wake_.wait(lock, has_news);
        --sleepers_;
      }
      if (stopping_.load()) return;

      std::uint64_t state = state_.load();
      while ((state & kOpen) != 0 && !state_.compare_exchange_weak(state, state + 1)) {
      }
      last_job = state / kJob;
      if ((state & kOpen) == 0) continue;
      set_float_mode(mode_);
      work(thread);
      state_.fetch_sub(1);
    }
  }

  void work(int thread) noexcept {
    current_thread = thread;
    try {
      for (std::size_t i = 0; i < shares_.size(); ++i) {
        Share& share = shares_[(thread + i) % shares_.size()];
        for (int64_t begin = 0; (begin = share.next.fetch_add(chunk_, std::memory_order_relaxed)) < share.end;) {
          (*body_)(begin, std::min(begin + chunk_, share.end), thread);
        }
      }
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
    current_thread = -1;
  }

  void wake_all() {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }

  void stop() {
    stopping_ = true;
    wake_all();
    for (std::thread& worker : workers_) worker.join();
  }

  const unsigned fork_depth_ = fork_depth();
  /// Where the workers run. None means anywhere.
  const cpu_set_t cores_;
  std::vector<Share> shares_;
  const Body* body_ = nullptr;
  int64_t chunk_ = 1;
  FloatMode mode_ = 0;
  std::exception_ptr failure_;

  std::atomic<std::uint64_t> state_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> workers_;
};

ThreadPool::ThreadPool(int threads, std::string_view root) : size_(threads) {
  if (threads == 1) return;
  const cpu_set_t fast = platform::fast_cores(platform::allowed_cores(), root);
  if (threads <= 0) size_ = platform::useful_threads(fast, root);
  if (size_ > 1) team_ = std::make_unique<Team>(size_, size_ <= CPU_COUNT(&fast) ? fast : cpu_set_t{});
}

ThreadPool::~ThreadPool() {
  if (team_ && team_->is_inherited()) std::ignore = team_.release();
}

void ThreadPool::restart_after_fork() {
  std::ignore = std::exchange(team_, std::make_unique<Team>(size_, team_->cores())).release();
}

void ThreadPool::parallel_for(int64_t count, double cost, Body body) {
  if (count <= 0) return;
  const bool nested = team_ && current_thread >= 0;
  if (!team_ || nested || count == 1 || static_cast<double>(count) * cost < 2 * kLeastChunkCost) {
    body(0, count, nested ? std::min(current_thread, size_ - 1) : 0);
    return;
  }
  if (team_->is_inherited()) restart_after_fork();
  const int64_t chunks = size_ * kChunksPerThread;
  const auto worthwhile = static_cast<int64_t>(std::ceil(kLeastChunkCost / cost));
  team_->run(count, std::max({int64_t{1}, worthwhile, (count + chunks - 1) / chunks}), body);
}

}  // namespace minirt::runtime
