// Runs part of a test in a forked child.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

namespace minirt::test {

/// Whether `body` returns true in a child, which neither crashes nor hangs.
template <typename Body>
bool holds_in_child(const Body& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit([&]() noexcept { return body(); }() ? 0 : 1);
  }
  int status = 0;
  return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace minirt::test
