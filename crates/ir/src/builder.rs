//! Appends instructions to a function, folding them and reusing equal ones on the way.

use crate::{
    Access, Atomic, Binary, Block, Cast, Compare, Edge, Flags, Function, Inst, Location, Math, Op,
    Query, Terminator, Type, Value, Values, Var,
};
use rustc_hash::FxHashMap;

type Key = (Op, Type, Values);

pub struct Builder<'a> {
    pub function: &'a mut Function,
    pub block: Block,
    pub location: Location,
    /// The pure instructions that dominate the insertion point, and the order they came in.
    known: FxHashMap<Key, Value>,
    history: Vec<Key>,
}

/// Marks which instructions the builder knew at some point.
#[derive(Clone, Copy)]
pub struct Scope(usize);

impl<'a> Builder<'a> {
    pub fn new(function: &'a mut Function) -> Self {
        let block = function.entry;
        let location = Location::default();
        Self { function, block, location, known: FxHashMap::default(), history: Vec::new() }
    }

    pub fn scope(&self) -> Scope {
        Scope(self.history.len())
    }

    /// Forgets what was built since `scope`, as it will not dominate what comes next.
    pub fn leave(&mut self, scope: Scope) {
        for key in self.history.drain(scope.0..) {
            self.known.remove(&key);
        }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    pub fn constant(&self, value: Value) -> Option<i64> {
        self.function.constant(value)
    }

    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.emit_as(None, op, ty, args)
    }

    /// Like [`Self::emit`], but if an instruction is needed it takes the place of `old`.
    pub(crate) fn emit_as(
        &mut self,
        old: Option<Value>,
        op: Op,
        ty: Type,
        args: &[Value],
    ) -> Value {
        if op.is_floating() {
            return self.function.floating(op, ty);
        }
        let mut args = Values::from(args);
        if matches!(op, Op::Binary(op, _) if op.commutes()) && self.constant(args[0]).is_some() {
            args.swap(0, 1);
        }
        let key = op.is_pure().then(|| (op.clone(), ty, args.clone()));
        if let Some(key) = &key {
            if let Some(&value) = self.known.get(key) {
                return value;
            }
            if let Some(value) = self.fold(&op, ty, &args) {
                return value;
            }
        }
        let inst = Inst { op, ty, args, location: self.location };
        let value = match old {
            Some(old) => {
                self.function[old] = inst;
                old
            }
            None => self.function.values.push(inst),
        };
        self.function[self.block].insts.push(value);
        if let Some(key) = key {
            self.known.insert(key.clone(), value);
            self.history.push(key);
        }
        value
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        self.function.int(ty, value)
    }

    pub fn i32(&mut self, value: i64) -> Value {
        self.int(Type::I32, value)
    }

    pub fn i64(&mut self, value: i64) -> Value {
        self.int(Type::I64, value)
    }

    pub fn bool(&mut self, value: bool) -> Value {
        self.int(Type::BOOL, value.into())
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.function.floating(Op::Undef, ty)
    }

    /// An integer vector with `lane(index)` in each lane.
    pub fn table(&mut self, ty: Type, lane: impl Fn(i64) -> i64) -> Value {
        let bits: Box<[u64]> = (0..ty.lanes.into()).map(|i| ty.truncate(lane(i) as u64)).collect();
        let same = bits.iter().all(|&each| each == bits[0]);
        self.function.floating(if same { Op::Const(bits[0]) } else { Op::Table(bits) }, ty)
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op, Flags::default()), self.ty(a), &[a, b])
    }

    /// `a op constant`.
    pub fn with(&mut self, op: Binary, a: Value, constant: i64) -> Value {
        let b = self.int(self.ty(a), constant);
        self.binary(op, a, b)
    }

    pub fn add(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Add, a, b)
    }

    pub fn mul(&mut self, a: Value, b: Value) -> Value {
        self.binary(Binary::Mul, a, b)
    }

    pub fn not(&mut self, a: Value) -> Value {
        self.with(Binary::Xor, a, -1)
    }

    /// `a && b`, which is false where `a` is, even if `b` is poison there.
    pub fn both(&mut self, a: Value, b: Value) -> Value {
        let no = self.int(self.ty(b), 0);
        self.select(a, b, no)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(op), Type::BOOL.like(self.ty(a)), &[a, b])
    }

    pub fn compare_with(&mut self, op: Compare, a: Value, constant: i64) -> Value {
        let b = self.int(self.ty(a), constant);
        self.compare(op, a, b)
    }

    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.emit(Op::Select, self.ty(yes), &[condition, yes, no])
    }

    pub fn math(&mut self, op: Math, args: &[Value]) -> Value {
        self.emit(Op::Math(op), self.ty(args[0]), args)
    }

    /// Casts each lane to the scalar type `to`.
    pub fn cast(&mut self, op: Cast, value: Value, to: Type) -> Value {
        self.emit(Op::Cast(op), to.like(self.ty(value)), &[value])
    }

    /// Truncates each lane, or extends it with `extend`.
    pub fn resize(&mut self, extend: Cast, value: Value, to: Type) -> Value {
        self.cast(if to.bits() < self.ty(value).bits() { Cast::Trunc } else { extend }, value, to)
    }

    /// Each lane's bits as the scalar type `to`, which has the same size and may be a pointer.
    pub fn reinterpret(&mut self, value: Value, to: Type) -> Value {
        match (self.ty(value).is_ptr(), to.is_ptr()) {
            (true, false) => {
                let bits = self.cast(Cast::PtrToInt, value, Type::I64);
                self.cast(Cast::Bits, bits, to)
            }
            (false, true) => {
                let bits = self.cast(Cast::Bits, value, Type::I64);
                self.cast(Cast::IntToPtr, bits, to)
            }
            _ => self.cast(Cast::Bits, value, to),
        }
    }

    /// Cuts each lane into pieces of type `piece`, lowest bits first.
    pub fn split_bits(&mut self, value: Value, piece: Type) -> Vec<Value> {
        let bits = self.reinterpret(value, self.ty(value).as_int());
        let count = self.ty(value).bits().div_ceil(piece.bits());
        let piece_at = |index: u32| {
            let shifted = self.with(Binary::LShr, bits, (index * piece.bits()).into());
            let low = self.resize(Cast::ZExt, shifted, piece.as_int());
            self.reinterpret(low, piece)
        };
        (0..count).map(piece_at).collect()
    }

    /// The reverse of [`Self::split_bits`].
    pub fn join_bits(&mut self, pieces: &[Value], whole: Type) -> Value {
        let mut sum = self.int(whole.as_int().like(self.ty(pieces[0])), 0);
        let mut shift = 0;
        for &piece in pieces {
            let bits = self.reinterpret(piece, self.ty(piece).as_int());
            let wide = self.resize(Cast::ZExt, bits, whole.as_int());
            let placed = self.with(Binary::Shl, wide, shift);
            sum = self.binary(Binary::Or, sum, placed);
            shift += i64::from(self.ty(piece).bits());
        }
        self.reinterpret(sum, whole)
    }

    pub fn index(&mut self, pointer: Value, index: Value, scale: u32) -> Value {
        let lanes = self.ty(pointer).lanes.max(self.ty(index).lanes);
        self.emit(Op::PtrAdd { scale }, Type::PTR.times(lanes.into()), &[pointer, index])
    }

    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        let bytes = self.i64(bytes);
        self.index(pointer, bytes, 1)
    }

    pub fn load(&mut self, ty: Type, access: Access, pointer: Value) -> Value {
        self.emit(Op::Load(access), ty, &[pointer])
    }

    pub fn store(&mut self, access: Access, pointer: Value, value: Value) {
        self.emit(Op::Store(access), Type::VOID, &[pointer, value]);
    }

    /// Does what an atomic operation does, to memory that no other thread sees.
    pub fn plain_atomic(&mut self, op: Atomic, access: Access, ty: Type, args: &[Value]) -> Value {
        let access = Access { array: access.array, ..Access::new(access.space, access.align) };
        if op == Atomic::Store {
            self.store(access, args[0], args[1]);
            return args[1];
        }
        let old = self.load(ty, access, args[0]);
        if op != Atomic::Load {
            let new = self.updated(op, old, &args[1..]);
            self.store(access, args[0], new);
        }
        old
    }

    /// What an atomic operation that writes leaves in memory that held `old`.
    pub fn updated(&mut self, op: Atomic, old: Value, operands: &[Value]) -> Value {
        match (op, op.binary()) {
            (Atomic::CompareExchange, _) => {
                let same = self.compare(Compare::Eq, old, operands[0]);
                self.select(same, operands[1], old)
            }
            (_, Some(binary)) => self.binary(binary, old, operands[0]),
            (_, None) => operands[0],
        }
    }

    /// Memory that is set aside once, when the function starts.
    pub fn alloca(&mut self, bytes: u64, align: u32) -> Value {
        let memory = self.function.create(Op::Alloca { bytes, align }, Type::PTR, &[]);
        let entry = self.function.entry;
        self.function[entry].insts.insert(0, memory);
        memory
    }

    pub fn query(&mut self, query: Query, dimension: usize) -> Value {
        let address = matches!(
            query,
            Query::PrintfBuffer | Query::LocalMemory | Query::Arguments | Query::Tally
        );
        self.emit(
            Op::Query(query, dimension as u8),
            if address { Type::PTR } else { Type::I64 },
            &[],
        )
    }

    pub fn splat(&mut self, value: Value, lanes: u32) -> Value {
        self.emit(Op::Splat, self.ty(value).times(lanes), &[value])
    }

    pub fn extract(&mut self, vector: Value, lane: Value) -> Value {
        self.emit(Op::Extract, self.ty(vector).element(), &[vector, lane])
    }

    pub fn lane(&mut self, vector: Value, lane: u32) -> Value {
        let lane = self.i32(lane.into());
        self.extract(vector, lane)
    }

    pub fn shuffle(&mut self, a: Value, b: Value, lanes: u32, pick: impl Fn(u32) -> u32) -> Value {
        let picks = (0..lanes).map(|lane| pick(lane) as u16).collect();
        self.emit(Op::Shuffle(picks), self.ty(a).times(lanes), &[a, b])
    }

    /// A mask as an integer with one bit for each lane.
    pub fn mask_bits(&mut self, mask: Value) -> Value {
        self.emit(Op::Cast(Cast::Bits), Type::int(self.ty(mask).lanes.into()), &[mask])
    }

    pub fn any(&mut self, mask: Value) -> Value {
        let bits = self.mask_bits(mask);
        self.compare_with(Compare::Ne, bits, 0)
    }

    pub fn all(&mut self, mask: Value) -> Value {
        let bits = self.mask_bits(mask);
        self.compare_with(Compare::Eq, bits, -1)
    }

    pub fn var(&mut self, ty: Type) -> Var {
        self.function.vars.push(ty)
    }

    /// A new variable that starts as `value`.
    pub fn var_from(&mut self, value: Value) -> Var {
        let var = self.var(self.ty(value));
        self.set(var, value);
        var
    }

    pub fn get(&mut self, var: Var) -> Value {
        self.emit(Op::Get(var), self.function.vars[var], &[])
    }

    pub fn set(&mut self, var: Var, value: Value) {
        self.emit(Op::Set(var), Type::VOID, &[value]);
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.function[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, edge: impl Into<Edge>) {
        self.terminate(Terminator::Jump(edge.into()));
    }

    /// Ends the block with a jump to a new one, and goes on there.
    pub fn fall_through(&mut self) -> Block {
        let next = self.function.add_block();
        self.jump(next);
        self.block = next;
        next
    }

    pub fn branch(&mut self, condition: Value, yes: Block, no: Block, expect: Option<bool>) {
        self.branch_to(condition, [yes.into(), no.into()], expect);
    }

    pub fn branch_to(&mut self, condition: Value, edges: [Edge; 2], expect: Option<bool>) {
        match self.constant(condition) {
            Some(known) => self.jump(edges[usize::from(known == 0)].clone()),
            None => self.terminate(Terminator::Branch { condition, edges, expect }),
        }
    }

    /// Goes on in a new block if `condition` holds, and leaves for `otherwise` if not.
    pub fn proceed_if(&mut self, condition: Value, otherwise: Block, expect: Option<bool>) {
        let next = self.function.add_block();
        self.branch(condition, next, otherwise, expect);
        self.block = next;
    }
}

/// Structured control flow, for anything that writes through a [`Builder`].
pub trait Flow<'a>: Sized {
    fn builder(&mut self) -> &mut Builder<'a>;

    /// Builds `arm(true)` and `arm(false)` as the two sides of a branch, and merges their values.
    fn either(
        &mut self,
        condition: Value,
        expect: Option<bool>,
        mut arm: impl FnMut(&mut Self, bool) -> Vec<Value>,
    ) -> Vec<Value> {
        let b = self.builder();
        if let Some(known) = b.constant(condition) {
            return arm(self, known != 0);
        }
        let [yes, no, end] = [(); 3].map(|()| b.function.add_block());
        b.branch(condition, yes, no, expect);
        let scope = b.scope();
        for block in [yes, no] {
            self.builder().block = block;
            let values = arm(self, block == yes);
            let b = self.builder();
            if block == yes {
                for &value in &values {
                    b.function.add_param(end, b.ty(value));
                }
            }
            b.jump(Edge::new(end, &values));
            b.leave(scope);
        }
        let b = self.builder();
        b.block = end;
        b.function[end].params.clone()
    }

    fn when(&mut self, condition: Value, expect: Option<bool>, body: impl FnOnce(&mut Self)) {
        let b = self.builder();
        match b.constant(condition) {
            Some(0) => return,
            Some(_) => return body(self),
            None => {}
        }
        let (end, scope) = (b.function.add_block(), b.scope());
        b.proceed_if(condition, end, expect);
        body(self);
        let b = self.builder();
        b.jump(end);
        b.leave(scope);
        b.block = end;
    }

    /// Runs `body` once, and again for as long as it returns true.
    fn repeat(&mut self, body: impl FnOnce(&mut Self) -> Value) {
        let b = self.builder();
        let (head, scope) = (b.fall_through(), b.scope());
        let again = body(self);
        let b = self.builder();
        let end = b.function.add_block();
        b.branch(again, head, end, None);
        b.leave(scope);
        b.block = end;
    }

    /// Runs `body` for `start`, and for each further `step` below `end`.
    fn count(&mut self, start: Value, end: Value, step: i64, body: impl FnOnce(&mut Self, Value)) {
        let b = self.builder();
        if b.constant(start).zip(b.constant(end)).is_some_and(|(start, end)| end - start <= step) {
            return body(self, start);
        }
        let counter = b.var_from(start);
        self.repeat(|this| {
            let index = this.builder().get(counter);
            body(this, index);
            let b = this.builder();
            let step = b.int(b.ty(index), step);
            let flags = Flags { no_signed_wrap: true, no_unsigned_wrap: true, no_nan: false };
            let next = b.emit(Op::Binary(Binary::Add, flags), b.ty(index), &[index, step]);
            b.set(counter, next);
            b.compare(Compare::ULt, next, end)
        });
    }
}

impl<'a> Flow<'a> for Builder<'a> {
    fn builder(&mut self) -> &mut Self {
        self
    }
}
