//! Loads, stores and products of cooperative matrices, in the layout of [`crate::matrices`].

use super::{Body, Handled, emit};
use crate::error::{Result, bail, ensure, error};
use crate::matrices::{MATRIX_PREFIX, Matrix, OFFERED};
use crate::parse::Instruction;
use crate::types::{INT, LONG, Type};
use crate::value::Value;
use rspirv::spirv::{CooperativeMatrixLayout, CooperativeMatrixOperands, CooperativeMatrixUse, Op};

/// A matrix's address and its stride are multiples of this many bytes, unless the access says less.
const ALIGNMENT: u64 = 8;

/// Where a work-item's part of a matrix lies in memory.
struct Pieces {
    /// The address of each piece, in the order of the part's elements.
    addresses: Vec<Value>,
    /// A whole run where that is contiguous, or else one element.
    ty: Type,
    alignment: u64,
    volatile: &'static str,
}

impl Body<'_, '_> {
    pub(super) fn matrix(&mut self, instruction: &Instruction, ty: &Type) -> Handled {
        Ok(Some(match instruction.op {
            Op::CooperativeMatrixLengthKHR => {
                Value::int(self.module.matrix(instruction.word(0)?)?.length())
            }
            Op::CooperativeMatrixLoadKHR => {
                let matrix = self.module.matrix(instruction.ty)?;
                let Pieces { addresses, ty, alignment, volatile } =
                    self.pieces(instruction, 1, matrix, ty.scalar())?;
                let mut elements = Vec::new();
                for address in addresses {
                    let piece =
                        emit!(self, &ty, "load {volatile}{ty}, {address}, align {alignment}");
                    elements.extend(self.lanes(&piece));
                }
                self.vector(&elements)
            }
            Op::CooperativeMatrixStoreKHR => {
                let matrix = self.module.matrix(instruction.word(1)?)?;
                let part = self.operand(instruction, 1)?;
                let Pieces { addresses, ty, alignment, volatile } =
                    self.pieces(instruction, 2, matrix, part.ty.scalar())?;
                let elements = self.lanes(&part);
                for (address, piece) in addresses.iter().zip(elements.chunks(ty.lanes() as usize)) {
                    let piece = self.vector(piece);
                    self.statement(format_args!(
                        "store {volatile}{piece}, {address}, align {alignment}"
                    ));
                }
                Value::new(Type::Void, "")
            }
            Op::CooperativeMatrixMulAddKHR => self.multiply_add(instruction, ty)?,
            Op::MatrixTimesScalar => {
                let length = self.module.matrix(instruction.word(0)?)?.length();
                let [part, scalar] = self.operands(instruction)?;
                let factor = self.splat(&scalar.expect(part.ty.scalar())?, length);
                self.binary(if part.ty.is_float() { "fmul" } else { "mul" }, &part, &factor)
            }
            _ => return Ok(None),
        }))
    }

    /// The instruction's layout is its operand `first`. The stride and the memory operands follow.
    fn pieces(
        &mut self,
        instruction: &Instruction,
        first: usize,
        matrix: Matrix,
        element: &Type,
    ) -> Result<Pieces> {
        /// About the length of the lines that one element takes.
        const ELEMENT_BYTES: usize = 512;
        self.module.charge(matrix.length() as usize * ELEMENT_BYTES)?;
        let pointer = self.operand(instruction, 0)?;
        let layout = self.module.integer(instruction.word(first)?)?;
        let by_rows = match u32::try_from(layout).ok().and_then(CooperativeMatrixLayout::from_u32) {
            Some(CooperativeMatrixLayout::RowMajorKHR) => true,
            Some(CooperativeMatrixLayout::ColumnMajorKHR) => false,
            _ => bail!("a matrix lies in memory by rows or by columns, not in the layout {layout}"),
        };
        let stride = instruction.optional(first + 1).ok_or_else(|| error!("it has no stride"))?;
        let stride = self.value(stride)?;
        let stride = self.resize(&stride, &LONG, false)?;
        // The stride counts what the pointer points to, which need not be an element.
        pointer.ty.space()?;
        let unit = self.module.pointee(&pointer.ty).map_or(element.size(), |it| it.size());
        let stride = self.with_constant("mul", &stride, unit.into())?;
        let adjacent = Value::constant(&LONG, element.size().into())?;

        let is_contiguous = by_rows == matrix.runs_along_rows();
        let (across, along) = if is_contiguous { (stride, adjacent) } else { (adjacent, stride) };
        let id = self.external(&format!("{MATRIX_PREFIX}id"), &INT, &[]);
        let id = self.resize(&id, &LONG, false)?;
        let (line, quarter) =
            (self.with_constant("lshr", &id, 2)?, self.with_constant("and", &id, 3)?);
        let place = self.with_constant("mul", &quarter, matrix.run_length().into())?;
        let (line, place) =
            (self.binary("mul", &line, &across), self.binary("mul", &place, &along));
        let own = self.moved(&pointer, &line, &place);

        let width = if is_contiguous { matrix.run_length() } else { 1 };
        let mut addresses = Vec::new();
        for (line, start) in matrix.run_starts() {
            let line = self.with_constant("mul", &across, line.into())?;
            for place in (start..start + matrix.run_length()).step_by(width as usize) {
                let place = self.with_constant("mul", &along, place.into())?;
                addresses.push(self.moved(&own, &line, &place));
            }
        }
        let (ty, access) = (element.times(width), self.access(&mut instruction.rest(first + 2))?);
        let is_volatile = access.volatile || self.is_volatile(instruction.word(0)?, &pointer.ty);
        Ok(Pieces {
            addresses,
            alignment: ty.size().min(ALIGNMENT).min(access.alignment.unwrap_or(ALIGNMENT)),
            ty,
            volatile: if is_volatile { "volatile " } else { "" },
        })
    }

    fn moved(&mut self, pointer: &Value, bytes: &Value, more_bytes: &Value) -> Value {
        let bytes = self.binary("add", bytes, more_bytes);
        emit!(self, &pointer.ty, "getelementptr i8, {pointer}, {bytes}")
    }

    /// Calls the code generator's function for each eight columns of the result.
    fn multiply_add(&mut self, instruction: &Instruction, ty: &Type) -> Result<Value> {
        use CooperativeMatrixUse::{MatrixAKHR, MatrixAccumulatorKHR, MatrixBKHR};
        let [a, b, c] = self.operands(instruction)?;
        let shape = |index| self.module.matrix(instruction.word(index)?);
        let (left, right, sum) = (shape(0)?, shape(1)?, shape(2)?);
        ensure!(
            [left.role, right.role, sum.role] == [MatrixAKHR, MatrixBKHR, MatrixAccumulatorKHR]
                && (left.columns, right.columns) == (right.rows, sum.columns)
                && self.module.matrix(instruction.ty)? == sum,
            "its matrices' uses and sizes are not those of A * B + C"
        );
        let flags =
            CooperativeMatrixOperands::from_bits_retain(instruction.optional(3).unwrap_or(0));
        let types = [&a.ty, &b.ty, &c.ty, ty].map(Type::scalar);
        let Some(name) = product_name(types, left.columns, flags) else {
            let [a, b, c, result] = types;
            let depth = left.columns;
            bail!(
                "there is no product 16x{depth} of {a} and {b}, with {c}, to {result} under {flags:?}: {OFFERED}"
            );
        };
        self.module.charge(ty.lanes() as usize * 1024)?;
        let (b, c, mut result) = (self.lanes(&b), self.lanes(&c), Vec::new());
        for (b, c) in b.chunks(right.run_length() as usize).zip(c.chunks(4)) {
            let (b, c) = (self.vector(b), self.vector(c));
            let columns = self.external(&format!("{MATRIX_PREFIX}{name}"), &c.ty, &[&a, &b, &c]);
            result.extend(self.lanes(&columns));
        }
        Ok(self.vector(&result))
    }
}

/// Names a product by the types of A, B, C and the result, if it is offered. A has `depth` columns.
fn product_name(types: [&Type; 4], depth: u32, flags: CooperativeMatrixOperands) -> Option<String> {
    use CooperativeMatrixOperands as Flags;
    use Type::{Float, Int};
    let signed_sums =
        Flags::MATRIX_C_SIGNED_COMPONENTS_KHR | Flags::MATRIX_RESULT_SIGNED_COMPONENTS_KHR;
    let saturates = flags.contains(Flags::SATURATING_ACCUMULATION_KHR);
    match (types, depth) {
        ([Float(16), Float(16), sum @ Float(16 | 32), result], 16)
            if sum == result && flags.is_empty() =>
        {
            Some(sum.suffix())
        }
        // A sum that wraps has the same bits whatever its sign.
        ([Int(8), Int(8), Int(32), Int(32)], 32) if !saturates || flags.contains(signed_sums) => {
            let factor = |flag| if flags.contains(flag) { "s8" } else { "u8" };
            let [a, b] =
                [Flags::MATRIX_A_SIGNED_COMPONENTS_KHR, Flags::MATRIX_B_SIGNED_COMPONENTS_KHR]
                    .map(factor);
            Some(format!("{a}.{b}{}", if saturates { ".saturating" } else { "" }))
        }
        _ => None,
    }
}
