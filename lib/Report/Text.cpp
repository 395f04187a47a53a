//===- Text.cpp - A model's names and numbers, fit to show ----------------===//

#include "Report/Text.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

std::string litefit::toUtf8(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

std::string litefit::toPrintable(StringRef text) {
  std::string printable;
  for (unsigned char byte : toUtf8(text)) {
    if (byte < ' ' || byte == 0x7f)
      printable += formatv("\\x{0:x-2}", unsigned(byte));
    else
      printable += byte;
  }
  return printable;
}

std::string litefit::formatBytes(uint64_t bytes) {
  if (bytes < 1'000)
    return formatv("{0} B", bytes);
  if (bytes < 1'000'000)
    return formatv("{0:f1} KB", bytes / 1e3);
  if (bytes < 1'000'000'000)
    return formatv("{0:f2} MB", bytes / 1e6);
  return formatv("{0:f2} GB", bytes / 1e9);
}

std::string litefit::formatCount(size_t count, StringRef noun) {
  return formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}
