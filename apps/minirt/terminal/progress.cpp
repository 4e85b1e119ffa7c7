// A thread draws the line, so that the seconds go on counting during one long call into the library.
#include "terminal/progress.h"

#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "terminal/text.h"

namespace minirt::cli {
namespace {

/// Work that takes less shows no line.
constexpr std::chrono::milliseconds kRedrawEvery(500);
constexpr const char* kEraseLine = "\r\x1b[K";

/// There is one terminal, whoever writes to it.
struct {
  std::mutex mutex;
  const char* activity = "working";
  std::size_t number = 0;
  std::size_t total = 0;
  bool is_shown = false;
} progress;

bool stderr_is_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

bool is_background_job() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

}  // namespace

ProgressLine::ProgressLine(const std::string& program) {
  if (stderr_is_terminal()) thread_ = std::thread(&ProgressLine::redraw_until_done, this, program);
}

ProgressLine::~ProgressLine() {
  if (!thread_.joinable()) return;
  {
    const auto lock = hide_progress();
    is_done_ = true;
  }
  finished_.notify_one();
  thread_.join();
}

void ProgressLine::redraw_until_done(const std::string& program) {
  const auto start = std::chrono::steady_clock::now();
  std::unique_lock lock(progress.mutex);
  while (!finished_.wait_for(lock, kRedrawEvery, [this] { return is_done_; })) {
    if (is_background_job()) continue;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::string line = kEraseLine + program + ": " + progress.activity;
    if (progress.number > 0) line += format(" %zu", progress.number);
    if (progress.total > 0) line += format(" of %zu", progress.total);
    std::fputs((line + format(" (%.0f s)", elapsed.count())).c_str(), stderr);
    progress.is_shown = true;
  }
}

void set_progress(const char* activity, std::size_t number, std::size_t total) {
  const std::scoped_lock lock(progress.mutex);
  progress.activity = activity;
  progress.number = number;
  progress.total = total;
}

std::unique_lock<std::mutex> hide_progress() {
  std::unique_lock lock(progress.mutex);
  if (progress.is_shown) std::fputs(kEraseLine, stderr);
  progress.is_shown = false;
  return lock;
}

}  // namespace minirt::cli
