//! Values that stay in memory order, as the members of a [bundle](crate::analysis::Bundles) do.
//!
//! The vectors of member `k` are not that field of each lane, but the `k`th vectors in memory order.

use super::Widener;
use super::transpose::resize;
use super::values::{Forms, Part};
use crate::{Edge, Flags, Op, Value, Values, Var};

impl Widener<'_, '_> {
    /// One field of a bundle, with a work-item in each lane.
    pub(super) fn unbundled(&mut self, members: &[Value], field: usize, part: Part) -> Value {
        let vectors = self.bundled(members, part);
        let block = self.block_length(self.source[members[0]].ty, members.len() as u32);
        let pieces = resize(self.b, vectors.clone(), block);
        self.fields(&pieces, vectors)[field]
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
        let parts: Vec<Vec<Vec<Value>>> = (self.parts(self.shape(members[0]).per_row))
            .map(|part| operands.iter().map(|values| self.bundled(values, part)).collect())
            .collect();
        for (field, &member) in members.iter().enumerate() {
            self.define_vectors(member, |this, part| {
                let args: Values = parts[part.index].iter().map(|vectors| vectors[field]).collect();
                this.b.emit(op.clone(), this.vector_type(inst.ty), &args)
            });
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
