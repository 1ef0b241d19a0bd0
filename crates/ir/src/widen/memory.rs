//! What loads and stores share: the elements that each lane accesses, and their masks.

use super::Widener;
use super::order::packed_word;
use super::values::Part;
use crate::{Access, Flow, Space, Type, Value};

/// Consecutive elements that each lane accesses.
#[derive(Clone, Copy)]
pub(super) struct LaneAccess {
    pub pointer: Value,
    /// The bytes from the pointer to the first element.
    pub shift: i64,
    pub element: Type,
    pub count: u32,
    pub access: Access,
    pub part: Part,
    /// This is for when a check fails, so it had better be short than fast.
    pub is_rare: bool,
}

impl LaneAccess {
    /// The elements from one lane to the next, if whole vectors can cover them without much waste.
    pub(super) fn pitch(&self, stride: i64) -> Option<u32> {
        let bytes = i64::from(self.element.bytes());
        let pitch = u32::try_from(stride / bytes).ok().filter(|_| stride % bytes == 0)?;
        (pitch >= self.count && pitch <= (2 * self.count).clamp(4, 16)).then_some(pitch)
    }

    /// The same access to the words that narrow fields are packed into.
    pub(super) fn packed(self) -> Option<Self> {
        let word = packed_word(self.element, self.count)?;
        Some(Self {
            element: word,
            count: self.element.bytes() * self.count / word.bytes(),
            ..self
        })
    }

    pub(super) fn is_reversed(&self, stride: i64) -> bool {
        self.count == 1 && stride == -i64::from(self.element.bytes())
    }
}

impl Widener<'_, '_> {
    pub(super) fn access(&mut self, value: Value) {
        let inst = &self.source[value];
        let (Some(access), window) = (inst.op.access(), self.windows.at(&value)) else { return };
        let Some(position) = window.iter().position(|&member| member == value) else { return };
        let data = |member: Value| self.source[member].args.get(1).copied().unwrap_or(member);
        let element = self.source[data(window[0])].ty;
        let element = if element.is_ptr() && window.len() > 1 { Type::I64 } else { element };
        let align = window
            .iter()
            .filter_map(|&member| self.source[member].op.access())
            .map(|access| access.align)
            .min();
        let access = Access { align: align.unwrap_or(1).min(element.bytes()), ..access };
        let shift = -(position as i64) * i64::from(element.bytes());
        let request = LaneAccess {
            pointer: inst.args[0],
            shift,
            element,
            count: window.len() as u32,
            access,
            part: Part::default(),
            is_rare: false,
        };
        match (inst.op.writes(), access.space) {
            (false, Space::Private) => self.load_private(value, access),
            (true, Space::Private) => self.store_private(inst.args[0], inst.args[1], access),
            (false, _) => self.load(window, request),
            (true, _) => {
                self.store(&window.iter().map(|&member| data(member)).collect::<Vec<_>>(), request)
            }
        }
    }

    /// A transpose: the lanes are far apart, but each one's rows are neighbours.
    pub(super) fn rows_as_fields(&self, request: LaneAccess) -> Option<LaneAccess> {
        let LaneAccess { pointer, element, count, .. } = request;
        let transposes = count == 1
            && self.mask.is_none()
            && self.code.transposes(pointer, element, self.context.facts.small);
        transposes.then_some(LaneAccess { count: self.tile.rows, ..request })
    }

    pub(super) fn reverse(&mut self, vector: Value) -> Value {
        let lanes = self.tile.lanes;
        self.b.shuffle(vector, vector, lanes, |lane| lanes - 1 - lane)
    }

    /// The mask of the `index`th vector in memory order, if each lane has `pitch` elements there
    /// and uses the first `count`.
    pub(super) fn element_mask(
        &mut self,
        mask: Option<Value>,
        index: u32,
        pitch: u32,
        count: u32,
    ) -> Option<Value> {
        let (mask, lanes) = (mask?, self.tile.lanes);
        let off = self.b.int(self.b.ty(mask), 0);
        let source = |lane| index * lanes + lane;
        Some(self.b.shuffle(mask, off, lanes, |lane| {
            if source(lane) % pitch < count { source(lane) / pitch } else { lanes }
        }))
    }

    /// Where masked accesses are slow, tests for a full mask and builds `body` once without it.
    pub(super) fn if_all_active(
        &mut self,
        mask: Option<Value>,
        element: Type,
        stores: bool,
        mut body: impl FnMut(&mut Self, Option<Value>) -> Vec<Value>,
    ) -> Vec<Value> {
        let target = self.context.target;
        let quick = target.mask_registers || (!stores && target.gathers && element.bytes() >= 4);
        let Some(mask) = mask.filter(|_| !quick) else { return body(self, mask) };
        let all = self.b.all(mask);
        self.either(all, None, |this, all| body(this, (!all).then_some(mask)))
    }
}
