//! Cooperative matrices: their shapes, and which elements each work-item holds.
//!
//! A matrix is spread over a sub-group of 32. Each work-item's part is an ordinary vector, so the
//! instructions that act on each element need nothing new. With `g = id / 4` and `t = id % 4`, it has:
//!
//! | of | rows | columns |
//! | --- | --- | --- |
//! | A | `g`, then `g + 8` | quarter `t` |
//! | B | quarter `t` | `g`, then `g + 8` |
//! | an accumulator | `g`, then `g + 8` | `2t` and `2t + 1`; and then the same 8 columns further on |
//!
//! Program binaries keep this layout, so it must not change.

use crate::error::{Result, bail, ensure, error};
use crate::module::Module;
use crate::parse::{Id, Instruction};
use crate::types::Type;
use rspirv::spirv::{CooperativeMatrixUse, Scope};

/// The work-items that share a matrix.
pub const MATRIX_SUB_GROUP_SIZE: u32 = 32;
/// Starts the name of each function that a code generator must define to offer matrices.
pub const MATRIX_PREFIX: &str = "sorrel.matrix.";

/// What the refusal of any other shape or product says.
pub const OFFERED: &str = "Sorrel multiplies 16x16 by 16xN matrices of half into half or float, and \
    16x32 by 32xN matrices of 8-bit integers into signed 32-bit ones, where N is 8 or 16";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Matrix {
    pub role: CooperativeMatrixUse,
    pub rows: u32,
    pub columns: u32,
}

impl Matrix {
    /// The elements that each work-item holds.
    pub fn length(self) -> u32 {
        self.rows * self.columns / MATRIX_SUB_GROUP_SIZE
    }

    /// Whether a *run*, which is a work-item's adjacent elements, lies in a row and not in a column.
    pub fn runs_along_rows(self) -> bool {
        self.role != CooperativeMatrixUse::MatrixBKHR
    }

    pub fn run_length(self) -> u32 {
        match self.role {
            CooperativeMatrixUse::MatrixAKHR => self.columns / 4,
            CooperativeMatrixUse::MatrixBKHR => self.rows / 4,
            CooperativeMatrixUse::MatrixAccumulatorKHR => 2,
        }
    }

    /// Where each of the first work-item's runs starts: across the runs' direction, and along it.
    pub fn run_starts(self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.length() / self.run_length()).map(|run| (8 * (run % 2), 8 * (run / 2)))
    }
}

impl Module<'_> {
    /// The type of a work-item's part.
    pub fn declare_matrix(&mut self, instruction: &Instruction) -> Result<Type> {
        use CooperativeMatrixUse::{MatrixAKHR, MatrixAccumulatorKHR, MatrixBKHR};
        let element = self.ty(instruction.word(0)?)?;
        ensure!(
            matches!(element, Type::Int(8 | 16 | 32 | 64) | Type::Float(_)),
            "a matrix cannot hold {element}"
        );
        let number = |index| self.integer(instruction.word(index)?);
        ensure!(number(1)? == Scope::Subgroup as u64, "a matrix must have the scope Subgroup");
        let (rows, columns, role) = (number(2)?, number(3)?, number(4)?);
        let Some(role) = u32::try_from(role).ok().and_then(CooperativeMatrixUse::from_u32) else {
            bail!("the use {role} of a matrix is unknown");
        };
        let is_offered = matches!(
            (role, rows, columns),
            (MatrixAKHR, 16, 16 | 32)
                | (MatrixBKHR, 16 | 32, 8 | 16)
                | (MatrixAccumulatorKHR, 16, 8 | 16)
        );
        ensure!(is_offered, "there is no {role:?} of {rows}x{columns}: {OFFERED}");
        let matrix = Matrix { role, rows: rows as u32, columns: columns as u32 };
        self.matrices.insert(instruction.id, matrix);
        Ok(element.times(matrix.length()))
    }

    /// Notes which values are matrices, once all types are declared.
    pub fn find_matrix_values(&mut self, instructions: &[Instruction]) {
        let shape = |it: &Instruction| Some((it.id, *self.matrices.get(&it.ty)?));
        let values: Vec<_> = instructions.iter().filter_map(shape).collect();
        self.matrices.extend(values);
    }

    /// The shape of a type or of a value.
    pub fn matrix(&self, id: Id) -> Result<Matrix> {
        self.matrices.get(&id).copied().ok_or_else(|| error!("%{id} is not a cooperative matrix"))
    }

    /// The ids of a composite's parts. A matrix is given one, which fills it.
    pub fn constituents(&self, instruction: &Instruction) -> Result<Vec<Id>> {
        match (self.matrices.get(&instruction.ty), instruction.rest(0)) {
            (None, parts) => Ok(parts.into()),
            (Some(matrix), &[part]) => Ok(vec![part; matrix.length() as usize]),
            (Some(_), parts) => bail!("a matrix is made of one number, not {}", parts.len()),
        }
    }
}
