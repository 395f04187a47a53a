//===- litefit-run.cpp - The interpreter, for tests to call ---------------===//
//
// Answers each line of JSON on standard input with one on standard output:
//
//   {"model": BYTES, "runs": [[TENSOR...]...]}
//   {"runs": [[TENSOR...]...]} or {"error": TEXT}
//
// BYTES is Base64, and a TENSOR is {"type", "shape", "data": BYTES} with the
// elements as the interpreter holds them. The runs share the model's state.
//
//===----------------------------------------------------------------------===//

#include "Dialect/Values.h"
#include "Flatbuffer/Import.h"
#include "Interpreter/Encoding.h"
#include "Interpreter/Interpreter.h"
#include "Support/Error.h"

#include "llvm/Support/Base64.h"
#include "llvm/Support/JSON.h"

#include <iostream>

using namespace litefit;
using llvm::Error;
using llvm::Expected;
namespace json = llvm::json;

namespace {
struct WireTensor {
  std::string type, data;
  std::vector<int64_t> shape;
};

struct Request {
  std::string model;
  std::vector<std::vector<WireTensor>> runs;
};

bool fromJSON(const json::Value &value, WireTensor &tensor, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("type", tensor.type) &&
         fields.map("shape", tensor.shape) && fields.map("data", tensor.data);
}

bool fromJSON(const json::Value &value, Request &request, json::Path path) {
  json::ObjectMapper fields(value, path);
  return fields && fields.map("model", request.model) &&
         fields.map("runs", request.runs);
}
} // namespace

/// NumPy's name for it.
static StringRef getName(ElementKind kind) {
  static constexpr StringLiteral names[] = {"void", "float32", "int32", "int64",
                                            "complex64"};
  return names[llvm::to_underlying(kind)];
}

static Expected<Tensor> decode(const WireTensor &wire, Type type) {
  std::vector<char> bytes;
  if (Error error = llvm::decodeBase64(wire.data, bytes))
    return error;
  Tensor view = Tensor::view(getElementKind(type), wire.shape, bytes.data());
  if (wire.type != getName(view.getKind()) ||
      bytes.size() != view.getByteSize())
    return makeError("an input does not suit {0}", type);
  Expected<Tensor> tensor = view.clone();
  if (tensor && needsRounding(type))
    roundToType(*tensor, type);
  return tensor;
}

static json::Value encode(const Tensor &tensor) {
  StringRef bytes(tensor.data(), tensor.getByteSize());
  return json::Object{{"type", getName(tensor.getKind())},
                      {"shape", json::Array(tensor.getShape())},
                      {"data", llvm::encodeBase64(bytes)}};
}

static Expected<json::Array> runOnce(Session &session, func::FuncOp function,
                                     ArrayRef<WireTensor> inputs) {
  if (inputs.size() != function.getNumArguments())
    return makeError("expected {0} inputs", function.getNumArguments());
  SmallVector<Tensor> arguments;
  for (auto [input, type] : llvm::zip(inputs, function.getArgumentTypes()))
    if (Error error = decode(input, type).moveInto(arguments.emplace_back()))
      return error;
  Expected<ArrayRef<Tensor>> results = session.run(function, arguments);
  if (!results)
    return results.takeError();
  return json::Array(llvm::map_range(*results, encode));
}

static Expected<json::Array> runAll(ModuleOp module, const Request &request) {
  Expected<std::unique_ptr<Program>> program = Program::create(module);
  if (!program)
    return program.takeError();
  Session session(**program);
  json::Array runs;
  for (ArrayRef<WireTensor> inputs : request.runs) {
    Expected<json::Array> results =
        runOnce(session, tfl::getEntryPoints(module).front(), inputs);
    if (!results)
      return results;
    runs.push_back(std::move(*results));
  }
  if (auto skipped = (*program)->getSkippedOps(); !skipped.empty())
    return makeError("skipped {0}: {1}", tfl::describe(skipped[0].op),
                     skipped[0].reason);
  return runs;
}

static Expected<json::Array> answer(StringRef line, MLIRContext &context) {
  Expected<Request> request = json::parse<Request>(line);
  if (!request)
    return request.takeError();
  std::vector<char> file;
  if (Error error = llvm::decodeBase64(request->model, file))
    return error;
  std::string diagnostics;
  ScopedDiagnosticHandler handler(
      &context, [&](Diagnostic &message) { diagnostics += message.str(); });
  OwningOpRef<ModuleOp> module = importModel(
      llvm::MemoryBuffer::getMemBufferCopy({file.data(), file.size()}, "model"),
      &context);
  if (!module)
    return makeError("{0}", diagnostics);
  return runAll(*module, *request);
}

int main() {
  std::ios::sync_with_stdio(false);
  MLIRContext context(MLIRContext::Threading::DISABLED);
  context.loadDialect<tfl::TFLDialect>();
  for (std::string line; std::getline(std::cin, line);) {
    json::Object reply;
    if (Expected<json::Array> runs = answer(line, context))
      reply["runs"] = std::move(*runs);
    else
      reply["error"] = toString(runs.takeError());
    llvm::outs() << json::Value(std::move(reply)) << "\n";
    llvm::outs().flush();
  }
}
