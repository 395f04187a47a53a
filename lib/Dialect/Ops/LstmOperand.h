//===- LstmOperand.h - The operand numbers of both LSTM ops ---------------===//

#ifndef LITEFIT_DIALECT_OPS_LSTMOPERAND_H
#define LITEFIT_DIALECT_OPS_LSTMOPERAND_H

namespace litefit::tfl {

/// A group is named by its first operand. It has one for each gate, but for the
/// peepholes, which the cell gate lacks.
enum LstmOperand : unsigned {
  InputWeights = 1,
  RecurrentWeights = 5,
  Peepholes = 9,
  Biases = 12,
  Projection = 16,
  ProjectionBias = 17,
  OutputState = 18,
  CellState = 19,
  Norms = 20,
};

} // namespace litefit::tfl

#endif // LITEFIT_DIALECT_OPS_LSTMOPERAND_H
