// ModelOptions::cache_folder: whatever state the folder is in, the results are those of a load without it.

#include <doctest/doctest.h>
#include <sys/resource.h>

#include <atomic>
#include <filesystem>
#include <fstream>

#include "api/cache/cache_file.h"
#include "minirt/minirt.h"
#include "onnx/export.h"
#include "support/forked.h"
#include "support/run.h"
#include "support/scratch.h"

namespace minirt::test {
namespace {

namespace fs = std::filesystem;

/// A weight that is packed for Winograd's algorithm, one that is packed plainly, and one that is read as it is.
constexpr std::string_view kCachedGraph = R"(
  input x: float32[1,32,16,16]
  const w: float32[32,32,3,3] = random
  const m: float32[32,64] = random
  const a: float32[64,64] = random
  c = Conv(x, w, pads=[1,1,1,1]); g = GlobalAveragePool(c); f = Flatten(g); p = MatMul(f, m); y = Mul(p, a)
  output y
)";

class Counter final : public Allocator {
 public:
  void* allocate(std::size_t bytes) noexcept override {
    total += bytes;
    return ::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow);
  }
  void deallocate(void* block, std::size_t /*bytes*/) noexcept override {
    ::operator delete(block, std::align_val_t{kAlignment});
  }

  std::atomic<std::size_t> total = 0;
};

/// In place, and keeping its size and time stamp.
void flip_bit(const std::string& path, std::size_t offset) {
  const auto stamp = fs::last_write_time(path);
  const char byte = static_cast<char>(platform::read_file(path).at(offset) ^ 0x10);
  std::fstream(path, std::ios::in | std::ios::out | std::ios::binary).seekp(std::streamoff(offset)).put(byte);
  fs::last_write_time(path, stamp);
}

class Cached {
 public:
  explicit Cached(bool has_external_data = false) {
    ir::Model written = parse_model(kCachedGraph);
    written.has_external_data = has_external_data;
    onnx::export_file(written, model_path);
  }

  Model load_cached(ModelOptions options = {}) {
    log.clear();
    options.cache_folder = folder.c_str();
    options.log = [this](LogLevel /*level*/, const std::string& message) { log += message; };
    return *Model::load(model_path, options);
  }

  bool agrees(const Model& model, const ModelOptions& options = {}) const {
    const Tensors inputs = random_inputs(model);
    return run(model, inputs) == run(*Model::load(model_path, options), inputs);
  }

  /// Whether a start with the cache gives the right result, and logs `words`.
  bool starts(std::string_view words, const ModelOptions& options = {}) {
    return agrees(load_cached(options), options) && log.find(words) != std::string::npos;
  }

  void check_is_made_again(const ModelOptions& options = {}) {
    CHECK(starts("wrote the cache", options));
    CHECK(starts("found all", options));
  }

  std::ptrdiff_t file_count() const { return std::distance(fs::directory_iterator(folder), {}); }
  std::string file() const { return fs::directory_iterator(folder)->path(); }

  ScratchFolder scratch;
  std::string model_path = scratch / "model.onnx";
  std::string folder = scratch / "new/cache";
  std::string log;
};

TEST_CASE("a later start neither copies nor packs the weights, and leaves the file alone") {
  Cached cached;
  const auto bytes_of_a_start = [&] {
    const auto counter = std::make_shared<Counter>();
    const Model model = cached.load_cached({.allocator = counter});
    CHECK(cached.agrees(model));
    return counter->total.load();
  };
  const std::size_t first = bytes_of_a_start();
  const auto stamp = fs::last_write_time(cached.file());
  constexpr std::size_t kPackedWeights = sizeof(float) * ((32 * 32 * 9) + (32 * 64));
  CHECK(bytes_of_a_start() + (2 * kPackedWeights) <= first);
  CHECK(fs::last_write_time(cached.file()) == stamp);
  CHECK(cached.file_count() == 1);
}

TEST_CASE("without the option, or without a run, nothing is left") {
  Cached cached;
  CHECK(cached.agrees(*Model::load(cached.model_path, {.cache_folder = ""})));
  CHECK(cached.scratch.listing() == "model.onnx");
  cached.load_cached();
  CHECK(cached.file_count() == 0);
}

TEST_CASE("a short or damaged cache is made again") {
  Cached cached;
  cached.check_is_made_again();
  const std::size_t size = fs::file_size(cached.file());
  for (const std::size_t length : {std::size_t{0}, std::size_t{7}, size / 2, size - 1, size + 1}) {
    CAPTURE(length);
    fs::resize_file(cached.file(), length);
    cached.check_is_made_again();
  }
  // Closely through the trailer and the table, and then through each array.
  for (std::size_t back = 1; back <= size; back += back < 320 ? 8 : 4000) {
    CAPTURE(back);
    flip_bit(cached.file(), size - back);
    cached.check_is_made_again();
  }
  CHECK(fs::file_size(cached.file()) == size);
}

TEST_CASE("a model that changes, and keeps its size and time stamp, is noticed") {
  for (const bool has_external_data : {false, true}) {
    Cached cached(has_external_data);
    cached.check_is_made_again();
    const std::size_t size = fs::file_size(cached.file());
    const std::string weights = cached.model_path + (has_external_data ? ".data" : "");
    const ir::Model written = parse_model(kCachedGraph);
    for (const ir::Node& node : written.graph->nodes()) {
      if (node.inputs().size() < 2) continue;
      const std::string_view start(reinterpret_cast<const char*>(node.input(1)->constant()->bytes()), 64);
      const Model before = cached.load_cached();
      flip_bit(weights, platform::read_file(weights).find(start) + 2);
      CHECK_FALSE(cached.agrees(before));
      cached.check_is_made_again();
      CHECK(fs::file_size(cached.file()) == size);
    }
  }
}

TEST_CASE("a model that is loaded outlasts its file and its cache's") {
  Cached cached;
  cached.check_is_made_again();
  const Model model = cached.load_cached();
  const Tensors inputs = random_inputs(model);
  const Tensors expected = run(*Model::load(cached.model_path), inputs);
  fs::resize_file(cached.model_path, 0);
  fs::remove_all(cached.folder);
  CHECK(run(model, inputs) == expected);
}

TEST_CASE("options, instruction sets and providers share a folder") {
  Cached cached;
  std::vector<ModelOptions> all = {{}, {.optimize = false}, {.allow_winograd = false}, {.outputs = {"c"}}};
  all.push_back({.input_shapes = {{"x", {1, 32, 2, 2}}}});
  for (const std::string& isa : instruction_sets()) all.push_back({.isa = isa});
  if (Model::load(cached.model_path, {.provider = Provider::Dnnl})) all.push_back({.provider = Provider::Dnnl});
  for (const ModelOptions& options : all) {
    CHECK(cached.starts("cache", options));
    CHECK(cached.starts("found all", options));
  }
  CHECK(cached.starts("cache"));
  CHECK(cached.starts("cache", {.allow_winograd = false}));
  CHECK(cached.starts("found all"));
}

TEST_CASE("the file of another build or processor holds nothing") {
  const ScratchFolder scratch;
  const ir::Tensor array = parse_tensor("float32[1200000] random");
  const runtime::Digest key{1, 2};
  const runtime::Digest maker{3, 4};
  runtime::CacheWriter writer(scratch / "file");
  writer.add(key, runtime::digest_of(std::span(array.bytes(), array.size_in_bytes())), array);
  writer.commit(maker, {});
  CHECK(*runtime::CacheReader(scratch / "file", maker).find(key) == array);
  CHECK(runtime::CacheReader(scratch / "file", {3, 5}).is_empty());

  // Nor does one that is cut short before an array is first asked for.
  runtime::CacheReader reader(scratch / "file", maker);
  fs::resize_file(scratch / "file", 0);
  CHECK_FALSE(reader.find(key).has_value());
}

TEST_CASE("processes fill a cache at once") {
  Cached cached;
  const Model unfinished = cached.load_cached();
  // The child starts from its parent's unfinished file, and then finishes one of its own.
  CHECK(holds_in_child([&] { return cached.agrees(unfinished) && cached.starts("cache"); }));
  const Model mapped = cached.load_cached();
  CHECK(cached.agrees(unfinished));
  CHECK(cached.agrees(mapped));
  CHECK(cached.starts("found all"));

  fs::remove_all(cached.folder);
  CHECK(holds_in_child([&] {
    const pid_t twin = fork();
    const bool started = cached.starts("the cache");
    if (twin == 0) _exit(started ? 0 : 1);
    int status = 1;
    return waitpid(twin, &status, 0) == twin && status == 0 && started;
  }));
  CHECK(cached.starts("found all"));
  CHECK(cached.file_count() == 1);
}

TEST_CASE("a write that runs out of room leaves the old cache whole") {
  Cached cached;
  const auto starts_within = [&](rlim_t bytes, const ModelOptions& options) {
    return holds_in_child([&] {
      const rlimit limit{bytes, bytes};
      return setrlimit(RLIMIT_FSIZE, &limit) == 0 && cached.starts("not cached", options);
    });
  };
  for (const rlim_t bytes : {0, 40'000, 100'000}) CHECK(starts_within(bytes, {}));
  CHECK(cached.file_count() == 0);
  cached.check_is_made_again();
  CHECK(starts_within(40'000, {.allow_winograd = false}));
  CHECK(cached.file_count() == 1);
  CHECK(cached.starts("found all"));

  const std::string file = cached.file();
  fs::remove(file);
  fs::create_symlink("/dev/full", file);
  CHECK(cached.starts("No space left"));
}

TEST_CASE("a folder that cannot be written is still read") {
  Cached cached;
  cached.check_is_made_again();
  fs::permissions(cached.scratch.path(), fs::perms(0755));
  fs::permissions(cached.folder, fs::perms(0555));
  CHECK(holds_in_child([&] {
    constexpr uid_t kNobody = 65534;
    if (getuid() == 0 && setuid(kNobody) != 0) return false;
    return cached.starts("found all") && cached.starts("not cached", {.allow_winograd = false});
  }));
  fs::permissions(cached.folder, fs::perms(0755));

  cached.folder = cached.model_path;
  CHECK(cached.starts("not cached"));
}

TEST_CASE("what a killed process has left is removed in time") {
  Cached cached;
  cached.folder = cached.scratch.path();
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(2);
  fs::last_write_time(cached.model_path, long_ago);
  fs::last_write_time(cached.scratch.write(".minirt-0-1.tmp", "abandoned"), long_ago);
  cached.scratch.write(".minirt-0-2.tmp", "being written");
  cached.check_is_made_again();
  CHECK_FALSE(fs::exists(cached.scratch / ".minirt-0-1.tmp"));
  CHECK(fs::exists(cached.scratch / ".minirt-0-2.tmp"));
}

TEST_CASE("a model in memory is cached, through the C API too") {
  Cached cached;
  const std::string bytes = platform::read_file(cached.model_path);
  for (const std::string_view words : {"wrote the cache", "found all"}) {
    const ModelOptions options{.log = [&](LogLevel /*level*/, const std::string& message) { cached.log = message; },
                               .cache_folder = cached.folder.c_str()};
    CHECK(cached.agrees(*Model::load_from_memory(bytes.data(), bytes.size(), options)));
    check_mentions(cached.log, words);
  }

  // The struct of a program that was built before the option ends ahead of it.
  const std::string folder = cached.scratch / "from_c";
  for (const std::size_t size : {offsetof(minirt_model_options, cache_folder), sizeof(minirt_model_options)}) {
    const minirt_model_options options{.size = size, .cache_folder = folder.c_str()};
    minirt_model* model = nullptr;
    REQUIRE(minirt_model_load_from_memory(bytes.data(), bytes.size(), &options, &model) == nullptr);
    CHECK(fs::exists(folder) == (size == sizeof options));
    minirt_model_free(model);
  }
}

}  // namespace
}  // namespace minirt::test
