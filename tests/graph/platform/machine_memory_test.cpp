// The default memory limit, from the files of control groups.
#include "platform/machine_memory.h"

#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>

#include "ir/memory.h"
#include "support/scratch.h"

namespace minirt::platform {
namespace {

/// Stands for the root of the file system.
class MockSystem {
 public:
  void put(const std::string& path, std::string_view contents) const {
    std::filesystem::create_directories(std::filesystem::path(folder_ / path).parent_path());
    folder_.write(path, contents);
  }
  std::size_t memory() const { return machine_memory(folder_.path()); }

 private:
  test::ScratchFolder folder_;
};

std::size_t installed_memory() { return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)); }

TEST_CASE("a budget without a limit has the machine's") {
  const auto budget = ir::make_memory_budget(nullptr, 0);
  const ir::MemoryScope scope(budget);
  CHECK(ir::memory_limit() == machine_memory());
}

TEST_CASE_FIXTURE(MockSystem, "without a lower limit a process can have all the RAM") {
  CHECK(memory() == installed_memory());
  put("proc/self/cgroup", "0::/\n");
  for (const char* contents : {"max\n", "", "9223372036854771712\n", "99999999999999999999999\n"}) {
    put("sys/fs/cgroup/memory.max", contents);
    CHECK(memory() == installed_memory());
  }
}

TEST_CASE_FIXTURE(MockSystem, "a container's limit is that of the top group, however the process's own is named") {
  put("sys/fs/cgroup/memory.max", "5000000\n");
  CHECK(memory() == 5'000'000);
  for (const char* groups : {"0::/\n", "0::/docker/absent\n", "0::"}) {
    put("proc/self/cgroup", groups);
    CHECK(memory() == 5'000'000);
  }
}

TEST_CASE_FIXTURE(MockSystem, "a service has the least limit of its group and those above it") {
  put("proc/self/cgroup", "10::/other\n0::/system.slice/camera.service\n");
  put("sys/fs/cgroup/other/memory.max", "1000\n");
  put("sys/fs/cgroup/system.slice/camera.service/memory.max", "7000000\n");
  put("sys/fs/cgroup/system.slice/memory.max", "max\n");
  CHECK(memory() == 7'000'000);
  put("sys/fs/cgroup/system.slice/memory.max", "6000000\n");
  CHECK(memory() == 6'000'000);
}

TEST_CASE_FIXTURE(MockSystem, "the first version of control groups counts too") {
  put("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/job\n0::/\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  put("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "8000000\n");
  CHECK(memory() == 8'000'000);
}

}  // namespace
}  // namespace minirt::platform
