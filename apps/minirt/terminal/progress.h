// A line on stderr that shows what a command is busy with. It appears only on a terminal, and only for long work.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <string>
#include <thread>

namespace minirt::cli {

/// Keeps the line up to date for as long as it lives, and then erases it. There is one at a time.
class ProgressLine {
 public:
  explicit ProgressLine(const std::string& program);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

 private:
  void redraw_until_done(const std::string& program);

  std::condition_variable finished_;
  bool is_done_ = false;
  std::thread thread_;
};

/// Says what is going on: "loading", or "case" 3 of 20. `activity` is a short literal. It only stores its arguments, so
/// it may be called between timed runs.
void set_progress(const char* activity, std::size_t number = 0, std::size_t total = 0);

/// Erases the line, and keeps it away while the lock is held, so that something else can be written.
[[nodiscard]] std::unique_lock<std::mutex> hide_progress();

}  // namespace minirt::cli
