// The default memory limit and thread count, from made-up /proc and /sys trees.
#include "platform/machine.h"

#include <doctest/doctest.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "ir/memory.h"
#include "platform/text.h"
#include "support/mock_root.h"

namespace minirt::platform {
namespace {

struct MockSystem : test::MockRoot {
  std::size_t memory() const { return machine_memory(path()); }

  static cpu_set_t cores(std::string_view marks) {
    cpu_set_t set{};
    for (std::size_t core = 0; core < marks.size(); ++core) {
      if (marks[core] == 'x') CPU_SET(core, &set);
    }
    return set;
  }
  int threads() const { return useful_threads(cores("xxxxxxxx"), path()); }

  /// Sets of cores are written as "..xx", for the third and the fourth of four.
  std::string fast(std::string allowed) const {
    const cpu_set_t set = fast_cores(cores(allowed), path());
    for (std::size_t core = 0; core < allowed.size(); ++core) allowed[core] = CPU_ISSET(core, &set) ? 'x' : '.';
    return allowed;
  }
  void describe(const char* file, const std::vector<int>& numbers) const {
    for (int core = 0; core < std::ssize(numbers); ++core) put_for_core(core, file, numbers[core]);
  }
};

constexpr const char* kCapacity = "cpu_capacity";
constexpr const char* kFrequency = "cpufreq/cpuinfo_max_freq";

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

TEST_CASE_FIXTURE(MockSystem, "there are as many threads as the CPU quota keeps running") {
  CHECK(threads() == 8);
  put("proc/self/cgroup", "0::/\n");
  for (const auto& [contents, expected] : std::vector<std::pair<const char*, int>>{{"max 100000\n", 8},
                                                                                   {"200000 100000\n", 2},
                                                                                   {"175000 50000\n", 3},
                                                                                   {"10000 100000\n", 1},
                                                                                   {"6400000 100000\n", 8},
                                                                                   {"200000 0\n", 8},
                                                                                   {"200000", 8},
                                                                                   {"", 8}}) {
    put("sys/fs/cgroup/cpu.max", contents);
    CHECK_MESSAGE(threads() == expected, contents);
  }
}

TEST_CASE_FIXTURE(MockSystem, "the least quota of nested groups counts") {
  put("proc/self/cgroup", "0::/pods/pod:1/camera\n");
  put("sys/fs/cgroup/pods/other/cpu.max", "100000 100000\n");
  put("sys/fs/cgroup/pods/pod:1/camera/cpu.max", "400000 100000\n");
  put("sys/fs/cgroup/pods/pod:1/cpu.max", "max 100000\n");
  CHECK(threads() == 4);
  put("sys/fs/cgroup/pods/cpu.max", "30000 10000\n");
  CHECK(threads() == 3);
}

TEST_CASE_FIXTURE(MockSystem, "a quota of the first version counts, also where only part of the path is mounted") {
  const auto limit = [&](const std::string& group, const char* quota) {
    put("sys/fs/cgroup/cpu/" + group + "/cpu.cfs_quota_us", quota);
    put("sys/fs/cgroup/cpu/" + group + "/cpu.cfs_period_us", "100000\n");
  };
  limit("other", "100000\n");
  for (const char* controllers : {"cpu", "cpu,cpuacct", "cpuacct,cpu"}) {
    put("proc/self/cgroup", text("6:cpuset:/other\n5:", controllers, ":/docker/abc/job\n0::/\n"));
    limit(".", "-1\n");
    limit("job", "-1\n");
    CHECK(threads() == 8);
    limit(".", "500000\n");
    CHECK(threads() == 5);
    limit("job", "200000\n");
    CHECK(threads() == 2);
  }
}

TEST_CASE_FIXTURE(MockSystem, "little cores are left out, unless nothing better is allowed") {
  CHECK(fast("xxxxxxxx") == "xxxxxxxx");
  describe(kCapacity, {414, 414, 414, 414, 1002, 1002, 1024, 1024});
  CHECK(fast("xxxxxxxx") == "....xxxx");
  CHECK(fast("xx...x.x") == ".....x.x");
  CHECK(fast("xxx.....") == "xxx.....");
}

TEST_CASE_FIXTURE(MockSystem, "the middle cores of three kinds are fast, whatever their clock") {
  describe(kCapacity, {261, 261, 861, 861, 1024});
  describe(kFrequency, {1800000, 1800000, 2300000, 2300000, 3000000});
  CHECK(fast("xxxxx") == "..xxx");
}

TEST_CASE_FIXTURE(MockSystem, "where capacities are alike or absent, the top frequency tells the kinds apart") {
  describe(kFrequency, {5200000, 4900000, 3800000, 3800000});
  CHECK(fast("xxxx") == "xx..");
  describe(kCapacity, {1024, 1024, 1024, 1024});
  CHECK(fast("xxxx") == "xx..");
  CHECK(fast("xxxxx") == "xxxxx");  // Nothing is known of the fifth.
}

TEST_CASE("a thread narrows its cores, and never widens them") {
  const cpu_set_t allowed = allowed_cores();
  cpu_set_t first{};
  for (int core = 0; CPU_COUNT(&first) == 0; ++core) {
    if (CPU_ISSET(core, &allowed)) CPU_SET(core, &first);
  }
  std::thread([&] {
    for (const cpu_set_t& wanted : {first, allowed, cpu_set_t{}}) {
      stay_on(wanted);
      const cpu_set_t own = allowed_cores();
      CHECK(CPU_EQUAL(&own, &first));
    }
  }).join();
}

}  // namespace
}  // namespace minirt::platform
