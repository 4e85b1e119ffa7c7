// A file of arrays, each found by a key and trusted only once its digest has been checked.
//
// The arrays come first, then a table of them, then a trailer. A file is never changed, only replaced as a whole.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/cache/digest.h"
#include "core/ir_names.h"
#include "platform/files.h"

namespace minirt::runtime {

/// A row of the table.
struct CacheEntry {
  Digest key;
  Digest contents;
  std::uint64_t offset;
  std::uint64_t bytes;
  std::int64_t dtype;
};

class CacheReader {
 public:
  /// A file that is missing, is damaged in its table, or has another `maker`, holds nothing.
  CacheReader(const std::string& path, const Digest& maker);

  bool is_empty() const { return held_.empty(); }
  /// As it was given to CacheWriter::commit().
  const Digest& model() const { return model_; }

  /// A flat array over the file's pages, unless it is absent or damaged.
  std::optional<Tensor> find(const Digest& key);
  /// Takes the pages out of the process's resident memory until they are next read.
  void unmap_pages() const;
  /// That of the tensor's bytes, which costs nothing for what find() gave.
  Digest contents_of(const Tensor& tensor) const;

  /// The entries that find() has given, or else those that it has not been asked for.
  std::vector<CacheEntry> entries(bool given) const;
  void read(std::uint64_t offset, std::span<std::byte> target) const { file_->read(offset, target); }

 private:
  struct Held {
    CacheEntry entry;
    bool is_checked = false;
  };

  void open(const std::string& path, const Digest& maker);
  bool is_intact(const CacheEntry& entry) const;

  std::optional<platform::InputFile> file_;
  ir::Block pages_;
  std::size_t size_ = 0;
  Digest model_{};
  std::map<Digest, Held> held_;
  std::map<const std::byte*, CacheEntry> given_;
};

/// Fails with ErrorCode::Io. Nothing shows under `path` before commit().
class CacheWriter {
 public:
  explicit CacheWriter(const std::string& path) : file_(path) {}

  /// These do nothing for a key that is there already.
  void add(const Digest& key, const Digest& contents, const Tensor& tensor);
  void copy(const CacheEntry& entry, const CacheReader& from);

  std::uint64_t size() const { return size_; }
  void commit(const Digest& maker, const Digest& model);

 private:
  /// Whether its bytes are to follow.
  bool begin(CacheEntry entry);
  void write(std::span<const std::byte> bytes);
  void flush();

  platform::OutputFile file_;
  std::string pending_;
  std::uint64_t size_ = 0;
  std::map<Digest, CacheEntry> entries_;
};

}  // namespace minirt::runtime
