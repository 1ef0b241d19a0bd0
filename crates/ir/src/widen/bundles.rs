//! Values that stay in memory order, as the members of a [bundle](crate::analysis::Bundles) do.
//!
//! The vectors of member `k` are not that field of each lane, but the `k`th vectors in memory order.

use super::Widener;
use super::transpose::resize;
use super::values::{Forms, Part};
use crate::{Edge, Flags, Op, Type, Value, Values, Var};

impl Widener<'_, '_> {
    /// One field of a bundle, with a work-item in each lane.
    pub(super) fn unbundled(&mut self, members: &[Value], field: usize, part: Part) -> Value {
        let vectors = self.bundled(members, part);
        self.field_order(vectors)[field]
    }

    /// The vectors in memory order of which `values` are the fields.
    fn bundled(&mut self, values: &[Value], part: Part) -> Vec<Value> {
        if self.bundles.has(values) {
            return values.iter().map(|&member| self.stored_vector(member, part)).collect();
        }
        let fields: Vec<Value> = values.iter().map(|&value| self.vector(value, part)).collect();
        if values.iter().any(|&value| value != values[0]) {
            return self.memory_order(&fields);
        } else if self.lanes(values[0]).is_uniform() {
            return fields;
        }
        let (vector, lanes, count) = (fields[0], self.tile.lanes, values.len() as u32);
        let spread =
            |index| self.b.shuffle(vector, vector, lanes, |lane| (index * lanes + lane) / count);
        (0..count).map(spread).collect()
    }

    /// Computes all members, unless an earlier one of them has done that.
    pub(super) fn bundled_arithmetic(&mut self, members: &[Value]) {
        if self.is_defined(members[0]) {
            return;
        }
        self.remark("the fields of a vector or struct stay in memory order");
        let (source, inst) = (self.source, &self.source[members[0]]);
        let op = match inst.op {
            Op::Binary(op, flags) => {
                Op::Binary(op, Flags { no_nan: flags.no_nan, ..Flags::default() })
            }
            ref op => op.clone(),
        };
        let operand = |index: usize| members.iter().map(|&it| source[it].args[index]).collect();
        let operands: Vec<Values> = (0..inst.args.len()).map(operand).collect();
        // Narrow members share a register. Masks have no such layout.
        let types = || inst.args.iter().map(|&arg| source[arg].ty).chain([inst.ty]);
        let (lanes, widest) = (self.tile.lanes, types().map(Type::bits).max().unwrap_or(0));
        let room =
            (self.context.target.vector_bits / (lanes * widest)).clamp(1, members.len() as u32);
        let is_whole = types().all(|ty| matches!(ty.bits(), 8 | 16));
        let length = lanes * if is_whole { room } else { 1 };
        let parts = self.parts(self.shape(members[0]).per_row);
        let compute = |part: Part| {
            let operand = |values: &Values| {
                let vectors = self.bundled(values, part);
                resize(self.b, vectors, length)
            };
            let operands: Vec<Vec<Value>> = operands.iter().map(operand).collect();
            let result = |index: usize| {
                let args: Values = operands.iter().map(|vectors| vectors[index]).collect();
                self.b.emit(op.clone(), inst.ty.times(length), &args)
            };
            let results = (0..operands[0].len()).map(result).collect();
            resize(self.b, results, lanes)
        };
        let results: Vec<Vec<Value>> = parts.map(compute).collect();
        for (field, &member) in members.iter().enumerate() {
            self.define_vectors(member, |_, part| results[part.index][field]);
        }
    }

    /// The arguments that an edge has for these parameters of its target.
    pub(super) fn arguments_for(&self, params: &[Value], edge: &Edge) -> Values {
        let pairs = || self.source[edge.block].params.iter().zip(&edge.args);
        params.iter().filter_map(|param| Some(*pairs().find(|pair| pair.0 == param)?.1)).collect()
    }

    /// Writes what one member of a bundle takes, if the members take `values`.
    pub(super) fn write_bundled(&mut self, vars: &Forms<Var>, values: &[Value], field: usize) {
        for (part, &var) in self.parts(true).zip(&vars.vectors) {
            let vector = self.bundled(values, part)[field];
            self.b.set(var, vector);
        }
    }
}
