// One time step of each recurrent cell, spelled in the back end's primitives.
#pragma once

#include <cstdint>
#include <vector>

#include "core/contexts.h"
#include "ops/nn/named_activation.h"

namespace minirt::runtime {

enum class Cell : std::uint8_t { Rnn, Gru, Lstm };

/// How many blocks of `hidden` rows the cell's weights have.
int gate_count(Cell cell);

/// The attributes that shape one direction's step.
struct CellOptions {
  Cell cell = Cell::Rnn;
  /// f, g and h of the specification, as far as the cell has them. Those of gates begin with the clip, if any.
  std::vector<Activation> activations;
  bool linear_before_reset = false;
  bool input_forget = false;
};

/// One for each direction.
std::vector<CellOptions> read_cell_options(const Attributes& attributes, Cell cell, int directions);

/// The operands of one direction's step. All have contiguous rows.
struct CellOperands {
  /// [gates * hidden, hidden]
  Operand recurrence;
  /// [gates * hidden], or absent.
  Operand bias;
  /// [3 * hidden], or absent.
  Operand peepholes;
  /// [batch, gates * hidden]: what this step's input adds to the gates.
  Operand input_share;
  /// [batch, hidden], updated in place. Only an LSTM has the second.
  Operand hidden;
  Operand cell_state;
};

void emit_cell_step(PrepareContext& plan, const CellOptions& options, const CellOperands& operands);

}  // namespace minirt::runtime
