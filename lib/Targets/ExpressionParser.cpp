//===- ExpressionParser.cpp - Reads limits and cost terms -----------------===//

#include "Support/Error.h"
#include "Targets/Expression.h"
#include "llvm/ADT/StringExtras.h"

#include <charconv>

using namespace litefit;
using llvm::ArrayRef;
using llvm::StringRef;
using Kind = Expression::Kind;

static bool isNameCharacter(char c) { return llvm::isAlnum(c) || c == '_'; }

template <typename Entry>
static const Entry *findByName(ArrayRef<Entry> table, StringRef name) {
  const Entry *found = llvm::find_if(
      table, [&](const Entry &entry) { return entry.name == name; });
  return found == table.end() ? nullptr : found;
}

template <typename Entry>
static std::string listNames(ArrayRef<Entry> table) {
  return llvm::join(
      llvm::map_range(table, [](const Entry &e) { return StringRef(e.name); }),
      ", ");
}

namespace {

/// Recursive descent, with Python's precedence. The first error empties the
/// input, so that every rule returns at once.
class Parser {
public:
  explicit Parser(const Scope &scope) : scope(scope) {}

  Expression parseAll(StringRef text) {
    StringRef outer = std::exchange(rest, text.ltrim());
    Expression result = parseOr();
    if (!rest.empty())
      fail("expected an operator at '" + rest + "'");
    if (error.empty())
      rest = outer;
    return result;
  }

  const std::string &getError() const { return error; }

private:
  Expression fail(const llvm::Twine &message) {
    if (error.empty())
      error = message.str();
    rest = rest.take_back(0);
    return {Kind::Number};
  }

  StringRef take(size_t length) {
    StringRef taken = rest.take_front(length);
    rest = rest.drop_front(length).ltrim();
    // Bounds the depth of recursion too, and ends a circular definition.
    constexpr unsigned mostTokens = 1000;
    if (++tokens > mostTokens)
      fail("it is too long, or a definition in it uses itself");
    return taken;
  }

  StringRef takeName() { return take(rest.take_while(isNameCharacter).size()); }

  bool consume(StringRef token) {
    bool found = llvm::isAlpha(token.front())
                     ? rest.take_while(isNameCharacter) == token
                     : rest.starts_with(token);
    if (found)
      take(token.size());
    return found;
  }

  void expect(StringRef token) {
    if (!consume(token))
      fail("expected '" + token + "' " +
           (rest.empty() ? "at the end" : "at '" + rest.str() + "'"));
  }

  const Builtin *consumeOperator(ArrayRef<StringRef> symbols) {
    for (StringRef symbol : symbols)
      if (consume(symbol))
        return findByName(getOperators(), symbol);
    return nullptr;
  }

  /// A node for what has been read since `start`.
  Expression make(Kind kind, StringRef start,
                  std::vector<Expression> operands = {},
                  const Builtin *builtin = nullptr) {
    Expression node{kind, start.drop_back(rest.size()).rtrim().str(),
                    std::move(operands)};
    node.function = builtin ? builtin->function : nullptr;
    return node;
  }

  Expression parseOr() {
    StringRef start = rest;
    Expression left = parseAnd();
    while (consume("or"))
      left = make(Kind::Or, start, {std::move(left), parseAnd()});
    return left;
  }

  Expression parseAnd() {
    StringRef start = rest;
    Expression left = parseNot();
    while (consume("and"))
      left = make(Kind::And, start, {std::move(left), parseNot()});
    return left;
  }

  Expression parseNot() {
    StringRef start = rest;
    return consume("not") ? make(Kind::Not, start, {parseNot()})
                          : parseComparison();
  }

  /// `a < b < c` is `a < b and b < c`.
  Expression parseComparison() {
    StringRef start = rest;
    Expression left = parseSum();
    std::optional<Expression> chain;
    while (const Builtin *test =
               consumeOperator({"<=", ">=", "==", "!=", "<", ">", "in"})) {
      Expression right = parseSum();
      Expression link =
          make(Kind::Comparison, start, {std::move(left), right}, test);
      chain = chain ? make(Kind::And, start, {*chain, link}) : link;
      left = std::move(right);
    }
    return chain ? *chain : left;
  }

  Expression parseSum() {
    StringRef start = rest;
    Expression left = parseProduct();
    while (const Builtin *sign = consumeOperator({"+", "-"}))
      left = make(Kind::Call, start, {std::move(left), parseProduct()}, sign);
    return left;
  }

  Expression parseProduct() {
    StringRef start = rest;
    Expression left = parseSigned();
    while (const Builtin *sign = consumeOperator({"*", "/", "%"}))
      left = make(Kind::Call, start, {std::move(left), parseSigned()}, sign);
    return left;
  }

  Expression parseSigned() {
    StringRef start = rest;
    if (const Builtin *minus = consumeOperator({"-"}))
      return make(Kind::Call, start, {{Kind::Number}, parseSigned()}, minus);
    return parsePostfix();
  }

  Expression parsePostfix() {
    StringRef start = rest;
    Expression base = parsePrimary();
    while (true) {
      if (consume(".")) {
        base = parseProperty(start, std::move(base));
      } else if (const Builtin *subscript = consumeOperator({"["})) {
        Expression index = parseOr();
        expect("]");
        base = make(Kind::Call, start, {std::move(base), index}, subscript);
      } else {
        return base;
      }
    }
  }

  Expression parseProperty(StringRef start, Expression base) {
    StringRef name = takeName();
    const NamedProperty *found = findByName(getProperties(), name);
    if (!found)
      return fail("a tensor has no '" + name + "'; it has " +
                  listNames(getProperties()));
    Expression node = make(Kind::Property, start, {std::move(base)});
    node.property = found->read;
    return node;
  }

  std::vector<Expression> parseList(StringRef closing) {
    std::vector<Expression> elements;
    if (consume(closing))
      return elements;
    do
      elements.push_back(parseOr());
    while (consume(","));
    expect(closing);
    return elements;
  }

  Expression parsePrimary() {
    StringRef start = rest;
    if (consume("(")) {
      Expression inner = parseOr();
      expect(")");
      return inner;
    }
    if (consume("["))
      return make(Kind::List, start, parseList("]"));
    if (rest.empty())
      return fail("expected a value at the end");
    if (rest.front() == '\'')
      return parseWord();
    if (llvm::isDigit(rest.front()))
      return parseNumber();
    if (!llvm::isAlpha(rest.front()))
      return fail("expected a value at '" + rest + "'");
    StringRef name = takeName();
    return consume("(") ? parseCall(start, name) : resolve(name);
  }

  Expression parseWord() {
    size_t end = rest.find('\'', 1);
    if (end == StringRef::npos)
      return fail("a quote is not closed");
    return {Kind::Word, take(end + 1).str()};
  }

  Expression parseNumber() {
    double number = 0;
    const char *end = std::from_chars(rest.begin(), rest.end(), number).ptr;
    return {Kind::Number, take(end - rest.begin()).str(), {}, number};
  }

  Expression parseCall(StringRef start, StringRef name) {
    const Builtin *callee = findByName(getFunctions(), name);
    if (!callee)
      return fail("unknown function '" + name + "'; the functions are " +
                  listNames(getFunctions()));
    std::vector<Expression> arguments = parseList(")");
    if (arguments.size() < callee->minArguments ||
        arguments.size() > callee->maxArguments)
      return fail(llvm::formatv("'{0}' can't take {1} arguments", name,
                                arguments.size()));
    return make(Kind::Call, start, std::move(arguments), callee);
  }

  Expression resolve(StringRef name) {
    if (auto found = scope.definitions.find(name);
        found != scope.definitions.end() && error.empty())
      return {Kind::Definition, name.str(), {parseAll(found->second)}};
    if (const NamedFact *found = findByName(getFacts(), name))
      return {.kind = Kind::Fact, .text = name.str(), .fact = found->read};
    if (llvm::is_contained(scope.options, name))
      return {Kind::Option, name.str()};
    llvm::SmallVector<StringRef> others(scope.options);
    llvm::append_range(others, scope.definitions.keys());
    llvm::sort(others);
    return fail("unknown name '" + name + "'; the names here are " +
                listNames(getFacts()) + (others.empty() ? "" : ", ") +
                llvm::join(others, ", "));
  }

  const Scope &scope;
  StringRef rest;
  std::string error;
  unsigned tokens = 0;
};

} // namespace

llvm::Expected<Expression> Expression::parse(StringRef text,
                                             const Scope &scope) {
  Parser parser(scope);
  Expression expression = parser.parseAll(text);
  if (!parser.getError().empty())
    return makeError("in \"{0}\": {1}", text, parser.getError());
  // A limit that spans lines in its file is still quoted on one.
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(text, words);
  if (text.contains('\n') && !expression.operands.empty())
    expression.text = llvm::join(words, " ");
  return expression;
}
