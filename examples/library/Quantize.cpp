//===- Quantize.cpp - A program that links the installed library ----------===//

#include "Driver/Commands.h"

int main(int argc, char **argv) {
  if (argc != 4) {
    llvm::errs() << "usage: quantize MODEL SAMPLES OUTPUT\n";
    return 2;
  }
  litefit::CompileOptions options;
  options.model = argv[1];
  options.samples.data.paths = {argv[2]};
  options.output = argv[3];
  return failed(litefit::compile(options, llvm::outs()));
}
