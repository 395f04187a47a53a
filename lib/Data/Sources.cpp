//===- Sources.cpp - What a --data path holds -----------------------------===//

#include "Data/Sources.h"

#include "Data/Image.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <set>

using namespace llvm;
using namespace litefit;
using namespace litefit::data;

namespace {

enum class Format { Npy, Zip, Image, Other };

/// The files below a folder, by format.
struct Contents {
  Source arrays, images;
  std::vector<std::string> archives, strays;
  std::set<sys::fs::UniqueID> visitedFolders;
};

} // namespace

/// Goes by the first bytes, as extensions often lie.
static Expected<Format> identify(StringRef path) {
  // Opening a pipe would block.
  if (sys::fs::exists(path) && !sys::fs::is_regular_file(path))
    return Format::Other;
  Expected<Bytes> file = mapBytes(path);
  if (!file)
    return file.takeError();
  if (file->data.starts_with(npyMagic))
    return Format::Npy;
  if (file->data.starts_with("PK"))
    return Format::Zip;
  return isImage(file->data) ? Format::Image : Format::Other;
}

Expected<std::vector<std::string>> data::listFolder(StringRef folder) {
  std::vector<std::string> paths;
  std::error_code code;
  for (sys::fs::directory_iterator entry(folder, code), end;
       entry != end && !code; entry.increment(code)) {
    StringRef name = sys::path::filename(entry->path());
    if (!name.starts_with(".") && name != "__MACOSX")
      paths.push_back(entry->path());
  }
  if (code)
    return makeError("{0}: can't list it: {1}", folder, code.message());
  sort(paths,
       [](StringRef a, StringRef b) { return a.compare_numeric(b) < 0; });
  return paths;
}

static Error collect(const std::string &path, Contents &contents) {
  sys::fs::file_status status;
  bool isDanglingLink = bool(sys::fs::status(path, status));
  if (sys::fs::is_directory(status)) {
    // Links may lead in a circle.
    if (!contents.visitedFolders.insert(status.getUniqueID()).second)
      return Error::success();
    Expected<std::vector<std::string>> children = listFolder(path);
    if (!children)
      return children.takeError();
    for (const std::string &child : *children)
      if (Error error = collect(child, contents))
        return error;
    return Error::success();
  }

  Expected<Format> format = isDanglingLink ? Format::Other : identify(path);
  if (!format)
    return format.takeError();
  if (*format == Format::Image) {
    contents.images.images.push_back(path);
  } else if (*format == Format::Zip &&
             StringRef(path).ends_with_insensitive(".npz")) {
    contents.archives.push_back(path);
  } else if (*format == Format::Npy && sys::path::stem(path) != "labels") {
    Expected<Array> array = openNpy(path);
    if (!array)
      return array.takeError();
    contents.arrays.arrays.push_back(std::move(*array));
  } else {
    contents.strays.push_back(path);
  }
  return Error::success();
}

static void reportStrays(ArrayRef<std::string> strays, Messages &messages) {
  std::vector<std::string> unreadable, others;
  for (StringRef path : strays) {
    bool looksLikeSample = sys::path::stem(path) != "labels" &&
                           is_contained<StringRef>(
                               {".jpg", ".jpeg", ".png", ".npy", ".npz", ".bmp",
                                ".gif", ".heic", ".tif", ".tiff", ".webp"},
                               StringRef(sys::path::extension(path).lower()));
    (looksLikeSample ? unreadable : others).push_back(path.str());
  }
  if (!unreadable.empty())
    messages.warn("left out, as not JPEG, PNG or NumPy data: {0}; convert "
                  "such files to use them",
                  listFirst(unreadable, 5));
  if (!others.empty())
    messages.note("ignored files that are not samples: {0}",
                  listFirst(others, 5));
}

static Expected<SourceGroup> openArchive(StringRef file, SourceGroup group) {
  Expected<std::vector<NpzMember>> members = openNpz(file);
  if (!members)
    return members.takeError();
  for (NpzMember &member : *members) {
    Source &source = group.sources.emplace_back(
        Source{.key = member.key, .problem = member.problem});
    if (member.array)
      source.arrays.push_back(std::move(*member.array));
  }
  return group;
}

/// Adds the arrays and images below `path` to the first group, under `key`,
/// and each `.npz` as a group of its own.
static Error addContents(const std::string &path, StringRef key,
                         std::vector<SourceGroup> &groups, Messages &messages) {
  Contents contents;
  if (Error error = collect(path, contents))
    return error;
  reportStrays(contents.strays, messages);
  for (Source *source : {&contents.arrays, &contents.images}) {
    source->key = key;
    if (!source->arrays.empty() || !source->images.empty())
      groups.front().sources.push_back(std::move(*source));
  }
  for (StringRef file : contents.archives) {
    Expected<SourceGroup> group =
        openArchive(file, {groups.front().path, /*isFolder=*/true});
    if (!group)
      return group.takeError();
    groups.push_back(std::move(*group));
  }
  return Error::success();
}

static Expected<std::vector<SourceGroup>>
findInFolder(StringRef folder, function_ref<bool(StringRef)> namesInput,
             Messages &messages) {
  Expected<std::vector<std::string>> children = listFolder(folder);
  if (!children)
    return children.takeError();
  auto getKey = [](StringRef path) {
    StringRef name = sys::path::filename(path);
    name.consume_back(".npy");
    return name;
  };

  std::vector<SourceGroup> groups{{folder.str(), /*isFolder=*/true}};
  if (none_of(*children,
              [&](StringRef child) { return namesInput(getKey(child)); })) {
    if (Error error = addContents(folder.str(), "", groups, messages))
      return error;
    return groups;
  }
  // The folder is laid out like an .npz, with an entry for each input.
  for (const std::string &child : *children)
    if (Error error = addContents(child, getKey(child), groups, messages))
      return error;
  return groups;
}

Expected<std::vector<SourceGroup>>
data::findSources(StringRef path, function_ref<bool(StringRef)> namesInput,
                  Messages &messages) {
  if (sys::fs::is_directory(path))
    return findInFolder(path, namesInput, messages);
  Expected<Format> format = identify(path);
  if (!format)
    return format.takeError();

  SourceGroup group{path.str()};
  Source source{sys::path::stem(path).str()};
  switch (*format) {
  case Format::Zip:
    if (Error error = openArchive(path, group).moveInto(group))
      return error;
    return std::vector{group};
  case Format::Npy:
    if (Error error = openNpy(path).moveInto(source.arrays.emplace_back()))
      return error;
    break;
  case Format::Image:
    source.images.push_back(path.str());
    break;
  case Format::Other:
    return makeError("{0}: no samples here: it is not an .npy or .npz file, a "
                     "JPEG, a PNG or a folder",
                     path);
  }
  group.sources.push_back(std::move(source));
  return std::vector{group};
}
