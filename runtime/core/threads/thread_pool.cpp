#include "core/threads/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "core/threads/float_mode.h"
#include "ir/failure.h"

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

int usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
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
  explicit Team(int threads) : shares_(static_cast<std::size_t>(threads)) {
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

ThreadPool::ThreadPool(int threads) : size_(threads > 0 ? threads : usable_cores()) {
  if (size_ > 1) team_ = std::make_unique<Team>(size_);
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::parallel_for(int64_t count, double cost, Body body) {
  if (count <= 0) return;
  const bool nested = team_ && current_thread >= 0;
  if (!team_ || nested || count == 1 || static_cast<double>(count) * cost < 2 * kLeastChunkCost) {
    body(0, count, nested ? std::min(current_thread, size_ - 1) : 0);
    return;
  }
  const int64_t chunks = size_ * kChunksPerThread;
  const auto worthwhile = static_cast<int64_t>(std::ceil(kLeastChunkCost / cost));
  team_->run(count, std::max({int64_t{1}, worthwhile, (count + chunks - 1) / chunks}), body);
}

}  // namespace minirt::runtime
