#include "api/cache/cache_file.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

namespace minirt::runtime {
namespace {

struct Trailer {
  Digest maker;
  Digest model;
  std::uint64_t entry_count;
  /// Of the table and the members above.
  Digest seal;
};

Digest seal_of(std::span<const CacheEntry> table, const Trailer& trailer) {
  return join(digest_of(std::as_bytes(table)), join(trailer.maker, trailer.model));
}

/// Where the file system allows it, Linux holds what is written in such pieces in huge pages, which are far quicker
/// to map.
constexpr std::size_t kWriteBytes = std::size_t{2} << 20U;

}  // namespace

CacheReader::CacheReader(const std::string& path, const Digest& maker) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  try {
    open(path, maker);
  } catch (const ir::Failure&) {
    held_.clear();
  }
  if (held_.empty()) file_.reset();
}

void CacheReader::open(const std::string& path, const Digest& maker) {
  const std::uint64_t size = file_.emplace(path).size();
  Trailer trailer{};
  if (size < sizeof trailer) return;
  read(size - sizeof trailer, std::as_writable_bytes(std::span(&trailer, 1)));
  if (trailer.maker != maker || trailer.entry_count > (size - sizeof trailer) / sizeof(CacheEntry)) return;
  std::vector<CacheEntry> table(trailer.entry_count);
  const std::uint64_t end = size - sizeof trailer - std::span(table).size_bytes();
  read(end, std::as_writable_bytes(std::span(table)));
  if (trailer.seal != seal_of(table, trailer)) return;

  void* pages = mmap(nullptr, size, PROT_READ, MAP_SHARED, file_->descriptor(), 0);
  if (pages == MAP_FAILED) return;
  pages_ = ir::Block(static_cast<std::byte*>(pages), [size](std::byte* first) { munmap(first, size); });
  size_ = size;
  madvise(pages, size, MADV_HUGEPAGE);  // Only a hint, for when the file comes from the disk.
  model_ = trailer.model;
  for (const CacheEntry& entry : table) {
    const bool is_within = entry.offset <= end && entry.bytes <= end - entry.offset;
    const bool is_array = entry.offset % Allocator::kAlignment == 0 && dtype_size(static_cast<DType>(entry.dtype)) > 0;
    if (is_within && is_array) held_.emplace(entry.key, Held{entry});
  }
}

bool CacheReader::is_intact(const CacheEntry& entry) const {
  try {
    // Pages that the file has lost since it was opened would end the process.
    std::byte last{};
    read(entry.offset + entry.bytes, {&last, 1});
  } catch (const ir::Failure&) {
    return false;
  }
  return digest_of(std::span(pages_.get() + entry.offset, entry.bytes)) == entry.contents;
}

void CacheReader::unmap_pages() const {
  if (pages_) madvise(pages_.get(), size_, MADV_DONTNEED);
}

std::optional<Tensor> CacheReader::find(const Digest& key) {
  const auto found = held_.find(key);
  if (found == held_.end()) return {};
  auto& [entry, is_checked] = found->second;
  if (!is_checked && !is_intact(entry)) {
    held_.erase(found);
    return {};
  }
  is_checked = true;
  std::byte* first = pages_.get() + entry.offset;
  given_.emplace(first, entry);
  const auto dtype = static_cast<DType>(entry.dtype);
  return Tensor(dtype, {static_cast<int64_t>(entry.bytes / dtype_size(dtype))}, ir::Block(pages_, first));
}

Digest CacheReader::contents_of(const Tensor& tensor) const {
  const auto found = given_.find(tensor.bytes());
  if (found != given_.end() && found->second.bytes == tensor.size_in_bytes()) return found->second.contents;
  return digest_of(std::span(tensor.bytes(), tensor.size_in_bytes()));
}

std::vector<CacheEntry> CacheReader::entries(bool given) const {
  std::vector<CacheEntry> entries;
  for (const auto& [key, held] : held_) {
    if (held.is_checked == given) entries.push_back(held.entry);
  }
  return entries;
}

void CacheWriter::write(std::span<const std::byte> bytes) {
  pending_.reserve(kWriteBytes);
  while (!bytes.empty()) {
    const std::size_t count = std::min(bytes.size(), kWriteBytes - pending_.size());
    pending_.append(reinterpret_cast<const char*>(bytes.data()), count);
    bytes = bytes.subspan(count);
    size_ += count;
    if (pending_.size() == kWriteBytes) flush();
  }
}

void CacheWriter::flush() {
  // Writing beyond this limit raises a signal that ends the process.
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size_ > limit.rlim_cur) {
    fail(ErrorCode::Io, "cannot write the file: it would be larger than the process may make one");
  }
  file_.write(pending_);
  pending_.clear();
}

bool CacheWriter::begin(CacheEntry entry) {
  if (entries_.contains(entry.key)) return false;
  constexpr std::array<std::byte, Allocator::kAlignment> kPadding{};
  write(std::span(kPadding).first((kPadding.size() - (size_ % kPadding.size())) % kPadding.size()));
  entry.offset = size_;
  entries_.emplace(entry.key, entry);
  return true;
}

void CacheWriter::add(const Digest& key, const Digest& contents, const Tensor& tensor) {
  const std::span bytes(tensor.bytes(), tensor.size_in_bytes());
  if (begin({key, contents, 0, bytes.size(), static_cast<std::int64_t>(tensor.dtype())})) write(bytes);
}

void CacheWriter::copy(const CacheEntry& entry, const CacheReader& from) {
  if (!begin(entry)) return;
  std::vector<std::byte> piece(std::min<std::uint64_t>(entry.bytes, 1U << 20U));
  for (std::uint64_t done = 0; done < entry.bytes; done += piece.size()) {
    const auto part = std::span(piece).first(std::min<std::uint64_t>(piece.size(), entry.bytes - done));
    from.read(entry.offset + done, part);
    write(part);
  }
}

void CacheWriter::commit(const Digest& maker, const Digest& model) {
  std::vector<CacheEntry> table;
  table.reserve(entries_.size());
  for (const auto& [key, entry] : entries_) table.push_back(entry);
  Trailer trailer{maker, model, table.size()};
  trailer.seal = seal_of(table, trailer);
  write(std::as_bytes(std::span(table)));
  write(std::as_bytes(std::span(&trailer, 1)));
  flush();
  file_.commit();
}

}  // namespace minirt::runtime
