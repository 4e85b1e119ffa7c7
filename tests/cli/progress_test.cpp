// The progress line. The model comes through a pipe, so loading lasts until the test has seen the line.
#include <doctest/doctest.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <future>

#include "workspace.h"

namespace minirt::test {
namespace {

/// What a program writes to the terminal, up to `wanted`, or up to a silence that means it will never come.
std::string read_until(int terminal, std::string_view wanted) {
  constexpr int kPatienceMilliseconds = 60'000;
  std::string text;
  pollfd waiting{.fd = terminal, .events = POLLIN};
  while (text.find(wanted) == std::string::npos && poll(&waiting, 1, kPatienceMilliseconds) > 0) {
    std::array<char, 256> chunk{};
    const ssize_t count = read(terminal, chunk.data(), chunk.size());
    if (count <= 0) break;
    text.append(chunk.data(), count);
  }
  return text;
}

TEST_CASE_FIXTURE(Workspace, "long work shows a line on a terminal, which makes way for a message") {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  REQUIRE((terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0));
  const std::string device = ptsname(terminal);
  // While this stays open, reading waits for the command instead of failing.
  const int held = open(device.c_str(), O_RDWR | O_NOCTTY);
  REQUIRE(mkfifo("slow.onnx", 0600) == 0);

  const Words command{"/bin/sh", "-c", R"(TERM=xterm exec "$0" run slow.onnx 2>"$1")", build_path("minirt"), device};
  std::future<Outcome> outcome = std::async(std::launch::async, run_program, command);
  check_holds(read_until(terminal, " s)"), "\r\x1b[Kminirt run: loading (");
  save_text("slow.onnx", "");
  check_holds(read_until(terminal, "error: slow.onnx"), "\r\x1b[Kerror: slow.onnx");
  CHECK(outcome.get().status == 1);
  close(held);
  close(terminal);
}

}  // namespace
}  // namespace minirt::test
