#include "platform/files.h"

#include <doctest/doctest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

#include "platform/failure.h"
#include "support/scratch.h"

namespace minirt::platform {
namespace {

using test::check_fails;

TEST_CASE("a failed write leaves the old file whole, and nothing beside it") {
  const test::ScratchFolder folder;
  const std::string path = folder.write("file", "old");
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{10, before.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  std::string message;
  try {
    write_file_atomically(path, std::string(100, 'x'));
  } catch (const Failure& failure) {
    message = failure.what();
  }
  setrlimit(RLIMIT_FSIZE, &before);
  test::check_mentions(message, "cannot write");
  CHECK(read_file(path) == "old");
  CHECK(folder.listing() == "file");
}

TEST_CASE("a write steps over a temporary file of another process with the same number") {
  const test::ScratchFolder folder;
  const OutputFile earlier(folder / "earlier");
  const std::string name = folder.listing();
  const std::size_t count = name.rfind('-') + 1;
  // Writing it takes one number.
  const std::string next = folder.write(text(name.substr(0, count), std::stoi(name.substr(count)) + 2, ".tmp"), "");
  write_file_atomically(folder / "file", "new");
  CHECK(read_file(folder / "file") == "new");
  CHECK(read_file(next) == "");
}

TEST_CASE("a write follows a link, and a folder is not a file") {
  const test::ScratchFolder folder;
  REQUIRE(symlink(folder.write("file", "old").c_str(), (folder / "link").c_str()) == 0);
  write_file_atomically(folder / "link", "new");
  CHECK(read_file(folder / "file") == "new");
  check_fails([&] { read_file(folder.path()); }, "directory");
  check_fails([&] { write_file_atomically(folder / "no/file", ""); }, "No such file");
}

}  // namespace
}  // namespace minirt::platform
