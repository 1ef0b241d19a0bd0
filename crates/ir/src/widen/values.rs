//! The widened forms of a value, and the variables that carry them along edges.

use super::{Mask, Widener};
use crate::analysis::{Lanes, Shape};
use crate::{Binary, Cast, Math, Type, Value, Var};
use smallvec::SmallVec;

/// One vector's place in the tile.
#[derive(Clone, Copy, Default)]
pub struct Part {
    pub row: u32,
    pub column: u32,
    /// Counts row by row.
    pub index: usize,
}

/// A scalar for each row, a vector for each part, or both. One row stands for all if they agree.
#[derive(Clone)]
pub struct Forms<T> {
    pub bases: SmallVec<[T; 2]>,
    pub vectors: SmallVec<[T; 4]>,
}

#[derive(Clone, Default)]
pub enum Widened {
    #[default]
    Missing,
    Values(Forms<Value>),
    /// The value is from a loop that has ended, and waits in variables.
    Held(Forms<Var>),
}

impl Widener<'_, '_> {
    pub(super) fn shape(&self, value: Value) -> Shape {
        self.divergence.shapes[value]
    }

    pub(super) fn lanes(&self, value: Value) -> Lanes {
        self.divergence.lanes(value)
    }

    pub(super) fn rows(&self, per_row: bool) -> u32 {
        if per_row { self.tile.rows } else { 1 }
    }

    pub(super) fn parts(&self, per_row: bool) -> impl Iterator<Item = Part> + use<> {
        let columns = self.tile.columns;
        (0..self.rows(per_row) * columns).map(move |index| Part {
            row: index / columns,
            column: index % columns,
            index: index as usize,
        })
    }

    pub(super) fn vector_type(&self, ty: Type) -> Type {
        ty.times(self.tile.lanes)
    }

    /// The first lane of a row. The value's shape must have a base.
    pub(super) fn base(&mut self, value: Value, row: u32) -> Value {
        let row = row as usize;
        match &self.values[value] {
            Widened::Values(forms) => forms.bases[row % forms.bases.len()],
            Widened::Held(forms) => self.b.get(forms.bases[row % forms.bases.len()]),
            Widened::Missing => {
                let inst = &self.source[value];
                assert!(inst.op.is_floating(), "{value} is used before it is defined");
                self.b.function.floating(inst.op.clone(), inst.ty)
            }
        }
    }

    /// The first lane of a part. The value's shape must have a base.
    pub(super) fn part_base(&mut self, value: Value, part: Part) -> Value {
        let base = self.base(value, part.row);
        let stride = self.lanes(value).likely_stride().unwrap_or(0);
        let distance = stride.wrapping_mul((part.column * self.tile.lanes).into());
        match self.b.ty(base) {
            _ if distance == 0 => base,
            Type::PTR => self.b.offset(base, distance),
            _ => self.b.with(Binary::Add, base, distance),
        }
    }

    pub(super) fn vector(&mut self, value: Value, part: Part) -> Value {
        let Some(stride) = self.lanes(value).stride() else {
            return match self.bundles.of(value) {
                Some((members, field)) => self.unbundled(members, field, part),
                None => self.stored_vector(value, part),
            };
        };
        if self.divergence.has_wrapped_index(self.source, value) {
            return self.widened(value, part);
        }
        let base = self.base(value, part.row);
        self.ramp(base, stride, part.column * self.tile.lanes)
    }

    pub(super) fn is_defined(&self, value: Value) -> bool {
        !matches!(self.values[value], Widened::Missing)
    }

    /// The vector that a value with no stride was defined as.
    pub(super) fn stored_vector(&mut self, value: Value, part: Part) -> Value {
        match &self.values[value] {
            Widened::Values(forms) => forms.vectors[part.index % forms.vectors.len()],
            Widened::Held(forms) => self.b.get(forms.vectors[part.index % forms.vectors.len()]),
            Widened::Missing => panic!("{value} is used before it is defined"),
        }
    }

    /// The vector of `base + stride * lane`, with lanes counted from `first`.
    pub(super) fn ramp(&mut self, base: Value, stride: i64, first: u32) -> Value {
        let (ty, lanes) = (self.b.ty(base), self.tile.lanes);
        if stride == 0 || lanes == 1 {
            return self.b.splat(base, lanes);
        }
        let steps = self
            .b
            .table(ty.as_int().times(lanes), |lane| stride.wrapping_mul(lane + i64::from(first)));
        if ty.is_ptr() {
            return self.b.index(base, steps, 1);
        }
        let splat = self.b.splat(base, lanes);
        self.b.add(splat, steps)
    }

    fn forms_of(&mut self, value: Value) -> &mut Forms<Value> {
        if !matches!(self.values[value], Widened::Values(_)) {
            self.values[value] =
                Widened::Values(Forms { bases: SmallVec::new(), vectors: SmallVec::new() });
        }
        let Widened::Values(forms) = &mut self.values[value] else { unreachable!() };
        forms
    }

    pub(super) fn define_bases(
        &mut self,
        value: Value,
        mut base: impl FnMut(&mut Self, u32) -> Value,
    ) {
        let bases = (0..self.rows(self.shape(value).per_row)).map(|row| base(self, row)).collect();
        self.forms_of(value).bases = bases;
    }

    pub(super) fn define_vectors(
        &mut self,
        value: Value,
        mut vector: impl FnMut(&mut Self, Part) -> Value,
    ) {
        let vectors =
            self.parts(self.shape(value).per_row).map(|part| vector(self, part)).collect();
        self.forms_of(value).vectors = vectors;
    }

    /// Defines a value from a vector for each part, or from a scalar that the part's lanes share.
    pub(super) fn define_parts(
        &mut self,
        value: Value,
        mut result: impl FnMut(&mut Self, Part) -> Value,
    ) {
        if self.lanes(value).is_uniform() {
            let columns = self.tile.columns;
            self.define_bases(value, |this, row| {
                result(this, Part { row, column: 0, index: (row * columns) as usize })
            });
        } else {
            self.define_vectors(value, |this, part| {
                let result = result(this, part);
                if this.b.ty(result).is_vector() {
                    result
                } else {
                    this.b.splat(result, this.tile.lanes)
                }
            });
        }
    }

    /// New variables for all the forms that `value` has.
    pub(super) fn new_vars(&mut self, value: Value) -> Forms<Var> {
        let (shape, ty) = (self.shape(value), self.source[value].ty);
        let bases = if shape.lanes.has_base() { self.rows(shape.per_row) } else { 0 };
        let vectors = self.parts(shape.per_row).filter(|_| shape.lanes.stride().is_none());
        Forms {
            bases: (0..bases).map(|_| self.b.var(ty)).collect(),
            vectors: vectors.map(|_| self.b.var(ty.times(self.tile.lanes))).collect(),
        }
    }

    /// Writes `value` to the lanes of `mask`.
    pub(super) fn write(&mut self, vars: &Forms<Var>, value: Value, mask: &Mask) {
        for (row, &var) in (0..).zip(&vars.bases) {
            let base = self.base(value, row);
            self.b.set(var, base);
        }
        for (part, &var) in self.parts(true).zip(&vars.vectors) {
            let mut new = self.vector(value, part);
            if let Some(mask) = mask {
                let old = self.b.get(var);
                new = self.b.select(mask[part.index], new, old);
            }
            self.b.set(var, new);
        }
    }

    pub(super) fn read(&mut self, value: Value, vars: &Forms<Var>) {
        let bases = vars.bases.iter().map(|&var| self.b.get(var)).collect();
        let vectors = vars.vectors.iter().map(|&var| self.b.get(var)).collect();
        self.values[value] = Widened::Values(Forms { bases, vectors });
    }

    /// Forgets the contents, so that they do not live on from an earlier pass of an outer loop.
    pub(super) fn clear(&mut self, vars: &Forms<Var>) {
        for &var in vars.bases.iter().chain(&vars.vectors) {
            let undefined = self.b.undef(self.b.function.vars[var]);
            self.b.set(var, undefined);
        }
    }

    pub(super) fn part_mask(&self, part: Part) -> Option<Value> {
        self.mask.as_ref().map(|mask| mask[part.index])
    }

    /// The active lanes that one vector of `value` serves. If the rows agree on the value, it serves
    /// its whole column, and the first row's mask says nothing of the others'.
    pub(super) fn users_mask(&mut self, value: Value, part: Part) -> Option<Value> {
        if self.shape(value).per_row {
            return self.part_mask(part);
        }
        let (mask, column) = (self.mask.clone()?, part.column as usize);
        let rows = mask.into_iter().skip(column).step_by(self.tile.columns as usize);
        rows.reduce(|a, b| self.b.binary(Binary::Or, a, b))
    }

    /// Whether any lane of these masks is on.
    pub(super) fn any_of(&mut self, masks: &[Value]) -> Value {
        let union = masks.iter().copied().reduce(|a, b| self.b.binary(Binary::Or, a, b));
        self.b.any(union.expect("a tile has a part"))
    }

    /// Whether a row has an active lane, unless that is certain.
    pub(super) fn row_is_active(&mut self, row: u32) -> Option<Value> {
        let (mask, columns) =
            (self.mask.clone().filter(|_| self.tile.rows > 1)?, self.tile.columns as usize);
        Some(self.any_of(&mask[row as usize * columns..][..columns]))
    }

    /// The index of a mask's first active lane, or of some lane if it has none.
    pub(super) fn first_lane(&mut self, mask: Option<Value>) -> Value {
        let Some(mask) = mask else { return self.b.i32(0) };
        let bits = self.b.mask_bits(mask);
        let bits = self.b.with(Binary::Or, bits, 1 << (self.tile.lanes - 1));
        let lane = self.b.math(Math::Cttz, &[bits]);
        self.b.resize(Cast::ZExt, lane, Type::I32)
    }

    /// A value on which all active work-items agree, whatever its shape says.
    pub(super) fn first_active(&mut self, value: Value) -> Value {
        if self.shape(value).is_shared() {
            return self.base(value, 0);
        }
        let mut result = None;
        for part in self.parts(self.mask.is_some()) {
            let (vector, mask) = (self.vector(value, part), self.part_mask(part));
            let lane = self.first_lane(mask);
            let own = self.b.extract(vector, lane);
            result = Some(match result.zip(mask) {
                Some((other, mask)) => {
                    let active = self.b.any(mask);
                    self.b.select(active, own, other)
                }
                None => own,
            });
        }
        result.expect("a tile has a part")
    }
}
