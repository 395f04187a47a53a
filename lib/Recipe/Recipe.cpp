//===- Recipe.cpp - Rules that give ops their precision and device --------===//

#include "Recipe/Recipe.h"

#include "Dialect/Values.h"
#include "Support/Files.h"
#include "Support/Printable.h"

using namespace litefit;

/// TOML too may start with a bracket, but then a key follows.
static bool isJson(StringRef text) {
  StringRef inner = text.ltrim("[ \t\r\n");
  return inner.empty() ? text.contains('[')
                       : StringRef("{]").contains(inner.front());
}

llvm::Expected<Recipe> Recipe::read(StringRef path) {
  llvm::Expected<std::string> text = readText(path);
  if (!text)
    return text.takeError();
  return ::isJson(*text) ? parseJsonRecipe(*text, path)
                         : parseTomlRecipe(*text, path);
}

static constexpr StringLiteral recipeAttrName = "tfl.recipe";

void litefit::recordChoices(ModuleOp module, Scheme scheme) {
  module->setAttr(
      recipeAttrName,
      StringAttr::get(module.getContext(), formatRecipe(module, scheme)));
}

std::string litefit::getRecordedChoices(ModuleOp module) {
  auto text = module->getAttrOfType<StringAttr>(recipeAttrName);
  return text ? text.str() : formatRecipe(module, Scheme::Keep);
}

std::pair<StringRef, unsigned> OpIdentities::next(Operation *op) {
  // A tensor's name may be any bytes, but a recipe is UTF-8.
  StringRef name = tfl::getTensorName(op->getLoc());
  auto &entry = *counts.try_emplace(toUtf8(name)).first;
  return {entry.getKey(), ++entry.getValue()};
}
