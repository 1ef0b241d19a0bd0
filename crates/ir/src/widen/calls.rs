//! Calls. A helper that stays out of line is widened as a function, once for each way it is called.
//!
//! The widened helper takes the frame, then the mask if it has one, then its own parameters.

use super::{Analysed, Inputs, KernelContext, Widener};
use crate::analysis::{Lanes, Tile};
use crate::passes::{callees_first, normalise, remove_dead_code};
use crate::tuning::widening::EXACT_VARIANTS;
use crate::{
    Builder, Cast, Flow, Function, FunctionId, Functions, Op, Space, Terminator, Type, Value,
    debug_verify,
};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct HelperVariant {
    callee: FunctionId,
    lanes: u32,
    params: Vec<Lanes>,
    masked: bool,
    /// The inactive lanes have no further use for any private memory.
    inactive_are_done: bool,
}

impl Widener<'_, '_> {
    pub(super) fn call(&mut self, value: Value, callee: FunctionId) {
        let (args, helper) = (&self.source[value].args, &self.context.source[callee]);
        let per_lane =
            self.tile.lanes > 1 && helper.cold && is_self_contained(self.context.source, callee);
        let variant = self.variant(callee, args, per_lane);
        let widened = self.context.helper(&variant);
        let call = |b: &mut Builder, args: &[Value]| {
            let call = b.emit(Op::Call(widened), Type::VOID, args);
            let result = |(index, ty): (u32, &Type)| {
                b.emit(Op::Result(index), ty.times(variant.lanes), &[call])
            };
            (0..).zip(&helper.results).map(result).collect::<Vec<_>>()
        };
        self.returned.clear();
        for part in self.parts(true) {
            let mask = self.part_mask(part);
            let mut inputs = vec![self.inputs.frames[part.index]];
            inputs.extend(mask.filter(|_| variant.masked).map(|mask| self.b.mask_bits(mask)));
            for (&arg, shape) in args.iter().zip(&variant.params) {
                let scalar = shape.has_base() && !per_lane;
                inputs.push(if scalar {
                    self.part_base(arg, part)
                } else {
                    self.vector(arg, part)
                });
            }
            let results = if per_lane {
                self.each_lane(&inputs, &helper.results, mask, false, call)
            } else {
                let active = mask.filter(|_| self.tile.parts() > 1).map(|mask| self.b.any(mask));
                let active = active.unwrap_or_else(|| self.b.bool(true));
                self.b.either(active, None, |b, active| match active {
                    true => call(b, &inputs),
                    false => {
                        helper.results.iter().map(|ty| b.undef(ty.times(variant.lanes))).collect()
                    }
                })
            };
            self.returned.push(results);
        }
    }

    pub(super) fn call_result(&mut self, value: Value, index: u32) {
        self.define_parts(value, |this, part| this.returned[part.index][index as usize]);
    }

    fn variant(&self, callee: FunctionId, args: &[Value], per_lane: bool) -> HelperVariant {
        if per_lane {
            return HelperVariant {
                callee,
                lanes: 1,
                params: vec![Lanes::UNIFORM; args.len()],
                masked: false,
                inactive_are_done: true,
            };
        }
        let shape = |arg: Value, exact: bool| match self.lanes(arg).stride() {
            Some(stride)
                if self.tile.lanes == 1
                    || self.source[arg].ty.is_ptr()
                    || (exact && stride == 0) =>
            {
                Lanes::Linear { stride, zeros: 0 }
            }
            _ => Lanes::Varying,
        };
        let masked = self.mask.is_some();
        let inactive_are_done = !masked || self.free_private() == 0;
        let variant = |exact: bool| {
            let params = args.iter().map(|&arg| shape(arg, exact)).collect();
            HelperVariant { callee, lanes: self.tile.lanes, params, masked, inactive_are_done }
        };
        let (exact, variants) = (variant(true), self.context.variants.borrow());
        let few = variants.keys().filter(|known| known.callee == callee).count() < EXACT_VARIANTS;
        if few || variants.contains_key(&exact) { exact } else { variant(false) }
    }
}

/// Whether a helper can run for one lane alone: it uses neither private memory nor other lanes.
fn is_self_contained(functions: &Functions, helper: FunctionId) -> bool {
    let shares = |op: &Op| {
        op.uses_sub_group()
            || *op == Op::Frames
            || op.access().is_some_and(|access| access.space == Space::Private)
    };
    !callees_first(functions, helper).into_iter().any(|id| functions[id].any_op(shares))
}

impl KernelContext<'_> {
    fn helper(&self, variant: &HelperVariant) -> FunctionId {
        if let Some(&known) = self.variants.borrow().get(variant) {
            return known;
        }
        let mut source = self.source[variant.callee].clone();
        normalise(&mut source);
        let mut function = Function::new(format!("{}.x{}", source.name, variant.lanes));
        function.cold = source.cold;
        function.results = source.results.iter().map(|ty| ty.times(variant.lanes)).collect();
        let mut b = Builder::new(&mut function);
        let frames = [b.function.add_param(b.block, Type::PTR)];
        let mask = variant.masked.then(|| {
            let bits = b.function.add_param(b.block, Type::int(variant.lanes));
            [b.emit(Op::Cast(Cast::Bits), Type::BOOL.times(variant.lanes), &[bits])][..].into()
        });
        let param = |(&param, shape): (&Value, &Lanes)| {
            let lanes = if shape.has_base() { 1 } else { variant.lanes };
            b.function.add_param(b.block, source[param].ty.times(lanes))
        };
        let params: Vec<Value> = source.params().iter().zip(&variant.params).map(param).collect();
        let own_private = self.layout.starts[variant.callee].max(1);
        let free_private = if variant.inactive_are_done { 0 } else { own_private };
        let code =
            Analysed::new(source, Tile::single(variant.lanes, 0), &variant.params, self.facts);
        let inputs = Inputs {
            params: &params,
            mask,
            frames: &frames,
            own_private,
            free_private,
            loop_nest: None,
        };
        let results = super::widen(&mut b, self, &code, inputs);
        b.terminate(Terminator::Return(results.into()));
        remove_dead_code(&mut function);
        debug_verify(&function, "widening");
        let id = self.helpers.borrow_mut().push(function);
        self.variants.borrow_mut().insert(variant.clone(), id);
        id
    }
}
