//===- Versions.td - When an op needs a later version ---------------------===//

#ifndef LITEFIT_DIALECT_VERSIONS_TD
#define LITEFIT_DIALECT_VERSIONS_TD

// A C++ condition on `op`, an OpFacts.
class Condition<string text> { string cpp = text; }

class AllOfThem<list<Condition> all>
    : Condition<"(" # !interleave(!foreach(c, all, c.cpp), " && ") # ")">;
class AnyOfThem<list<Condition> all>
    : Condition<"(" # !interleave(!foreach(c, all, c.cpp), " || ") # ")">;
class Unless<Condition c> : Condition<"!" # c.cpp>;
def Always : Condition<"true">;

// On an operand; -1 stands for the first result.
class IsInt<int operand, int width>
    : Condition<"op.isInt(" # operand # ", " # width # ")">;
class IsInt8<int operand> : IsInt<operand, 8>;
class IsInt16<int operand> : IsInt<operand, 16>;
class IsFloat<int operand, int width = 32>
    : Condition<"op.isFloat(" # operand # ", " # width # ")">;
class IsUInt<int operand, int width>
    : Condition<"op.isUInt(" # operand # ", " # width # ")">;
class IsByte<int operand> : AnyOfThem<[IsInt8<operand>, IsUInt<operand, 8>]>;
class IsPlainInt16<int operand> : AllOfThem<[IsInt16<operand>,
    Condition<"(op.getScale(" # operand # ") == 0)">]>;
class IsBool<int operand> : IsInt<operand, 1>;
class IsBFloat<int operand> : Condition<"op.isBFloat(" # operand # ")">;
class IsComplex<int operand> : Condition<"op.isComplex(" # operand # ")">;
class IsString<int operand> : Condition<"op.isString(" # operand # ")">;
class IsPerAxis<int operand> : Condition<"op.isPerAxis(" # operand # ")">;
class IsPresent<int operand> : Condition<"op.isPresent(" # operand # ")">;
class IsSparse<int operand> : Condition<"op.isSparse(" # operand # ")">;
class RankAbove<int operand, int rank>
    : Condition<"(op.getRank(" # operand # ") > " # rank # ")">;
class IsHybrid<int input, int weights>
    : AllOfThem<[IsFloat<input>,
                 AnyOfThem<[IsInt8<weights>, IsInt<weights, 4>]>]>;
def BroadcastsAbove4D : Condition<"op.broadcastsAbove(4)">;

// An option that is not 0, false, NONE or FLOAT32.
class HasOption<string name> : Condition<"op.hasOption(\"" # name # "\")">;
class OptionAbove<string name, int value>
    : Condition<"(op.getIntOption(\"" # name # "\") > " # value # ")">;

// An op needs the highest version whose condition holds, or else 1.
class Version<int number, Condition condition> {
  string cpp = "{" # number # ", [](const OpFacts &op) -> bool { return " #
               condition.cpp # "; }}";
}

// The first release of the runtime to load each version of an op, from 1 on.
class Since<list<string> releases> { list<string> runtimes = releases; }

#endif // LITEFIT_DIALECT_VERSIONS_TD
