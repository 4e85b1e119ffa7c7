#include "api/cache/weight_cache.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <mutex>
#include <utility>

#include "api/cache/cache_file.h"
#include "api/cache/maker.h"

namespace minirt::runtime {
namespace {

/// Less is quicker to pack than to look up.
constexpr std::size_t kLeastPackedBytes = 4096;
/// Smaller weights, such as biases, are mostly read as they are, and would keep the pages around them resident.
constexpr std::size_t kLeastMappedBytes = 16'384;

/// Machines and providers that share a folder each get a file. A new build or a changed model replaces the old one.
std::string file_name(const ModelOptions& options, const ModelSource& source) {
  constexpr std::size_t kSample = std::size_t{64} << 10U;
  const std::string place = source.path.empty() ? ir::text(source.bytes.size(), source.bytes.substr(0, kSample))
                                                : platform::resolve_path(source.path);
  const std::string settings =
      ir::text(options.isa, "/", static_cast<int>(options.provider), "/", static_cast<int>(options.device));
  // Without its top bit the number is written with no minus sign, which commands would take for an option.
  return ir::text(join(join(digest_of(place), digest_of(settings)), processor_digest())[0] >> 1U, ".weights");
}

/// Also removes what a process that was killed while writing has left.
void prepare_folder(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::error_code ignored;  // Creating the file reports what matters.
  fs::create_directories(folder, ignored);
  const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const bool is_unfinished = platform::OutputFile::is_temporary_name(entry->path().filename().native());
    if (is_unfinished && entry->last_write_time(ignored) < long_ago && !ignored) fs::remove(entry->path(), ignored);
  }
}

Digest form_digest(DType source, const FormKey& key) {
  return digest_of(
      ir::text(source, " ", key.dtype, " ", key.shape, " ", key.strides, " ", key.offset, " ", key.format.view()));
}

class FolderCache final : public WeightCache {
 public:
  FolderCache(const ModelOptions& options, const ModelSource& source, LogCallback log)
      : folder_(options.cache_folder),
        path_(ir::text(folder_, "/", file_name(options, source))),
        maker_(join(build_digest(options.provider == Provider::Dnnl), processor_digest())),
        log_(std::move(log)),
        old_(path_, maker_) {}
  ~FolderCache() override { disown_parents_file(); }

  void note_structure(std::string_view bytes) override { model_ = digest_of(bytes); }

  Tensor supply(DType dtype, const Shape& shape, const onnx::ByteSource& source, onnx::ByteRange range,
                FunctionRef<Tensor()> read) override {
    const bool is_large = range.size() >= kLeastMappedBytes;
    std::optional<Tensor> found;
    if (is_large && !old_.is_empty() && range.size() == ir::size_in_bytes(dtype, shape)) {
      const auto read_part = [&](std::uint64_t offset, std::span<std::byte> part) {
        source.read(range.begin + offset, part);
      };
      found = old_.find(digest_of(range.size(), read_part));
    }
    Tensor tensor = found ? Tensor(dtype, shape, found->block()) : read();
    const Digest contents = old_.contents_of(tensor);
    model_ = join(model_, contents);
    if (is_large && !found) write([&] { writer().add(contents, contents, tensor); });
    return tensor;
  }

  Tensor form(const Tensor& source, const FormKey& key, MakeForm make) override {
    if (source.size_in_bytes() < kLeastPackedBytes) return make(source);
    std::unique_lock lock(mutex_);
    // The load has read all the weights, and from now on most are needed only as packed.
    if (!std::exchange(is_packing_, true)) old_.unmap_pages();
    const Digest name = join(join(model_, old_.contents_of(source)), form_digest(source.dtype(), key));
    if (std::optional<Tensor> found = old_.find(name)) return *std::move(found);
    lock.unlock();
    Tensor made = make(source);
    lock.lock();
    write([&] { writer().add(name, old_.contents_of(made), made); });
    return made;
  }

  void save() override {
    std::unique_lock lock(mutex_);
    if (is_finished_ && problem_.empty()) return;
    const bool has_news = new_ != nullptr;
    if (has_news) write([this] { commit(); });
    is_finished_ = true;
    const std::string problem = std::exchange(problem_, {});
    lock.unlock();
    if (!problem.empty())
      return log_(LogLevel::Warning, ir::text("the weights are not cached: ", path_, ": ", problem));
    log_(LogLevel::Info, ir::text(has_news ? "wrote the cache " : "found all in the cache ", path_));
  }

 private:
  /// The first failure ends all writing.
  void write(FunctionRef<void()> step) {
    if (is_finished_) return;
    try {
      step();
    } catch (...) {
      new_.reset();
      is_finished_ = true;
      problem_ = ir::current_error().message;
    }
  }

  /// After a fork() the unfinished file is the parent's to write and to remove.
  void disown_parents_file() {
    if (process_ != getpid()) static_cast<void>(new_.release());  // NOLINT(bugprone-unused-return-value)
    process_ = getpid();
  }

  CacheWriter& writer() {
    disown_parents_file();
    if (!new_) {
      prepare_folder(folder_);
      new_ = std::make_unique<CacheWriter>(path_);
    }
    return *new_;
  }

  /// What other options or shapes have needed of the same model stays too, up to as much again.
  void commit() {
    CacheWriter& file = writer();
    for (const CacheEntry& entry : old_.entries(true)) file.copy(entry, old_);
    const std::uint64_t most = old_.model() == model_ ? 2 * file.size() : 0;
    for (const CacheEntry& entry : old_.entries(false)) {
      if (file.size() + entry.bytes <= most) file.copy(entry, old_);
    }
    file.commit(maker_, model_);
    new_.reset();
  }

  std::string folder_;
  std::string path_;
  Digest maker_;
  LogCallback log_;
  /// Of all the model's bytes, once it has been read.
  Digest model_{};

  std::mutex mutex_;
  CacheReader old_;
  /// Begun with the first array that is not in the old file. Each is written at once, since it may soon be freed.
  std::unique_ptr<CacheWriter> new_;
  pid_t process_ = getpid();
  bool is_packing_ = false;
  bool is_finished_ = false;
  std::string problem_;
};

}  // namespace

std::shared_ptr<WeightCache> open_weight_cache(const ModelOptions& options, const ModelSource& source,
                                               LogCallback log) {
  return std::make_shared<FolderCache>(options, source, std::move(log));
}

}  // namespace minirt::runtime
