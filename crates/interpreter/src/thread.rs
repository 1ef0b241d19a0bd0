//! One thread of control: a work-item, or the entry of a lowered kernel.

use crate::element::{Element, Register, scalar, splat};
use crate::launch::{Launch, Placed};
use crate::memory::Memory;
use crate::{Cause, Fault, pure};
use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;
use sorrel_ir::analysis::Cfg;
use sorrel_ir::passes::has_item_effect;
use sorrel_ir::{
    Access, Atomic, Block, Edge, Flags, Function, Inst, Op, Space, Terminator, Type, Value, Var,
};

/// The blocks that one launch may run. Tests need far fewer, and this takes a few seconds.
const MAX_BLOCKS: u32 = 1 << 20;

pub struct Code<'a> {
    function: &'a Function,
    cfg: Cfg,
}

impl<'a> Code<'a> {
    pub fn new(function: &'a Function) -> Self {
        Self { function, cfg: Cfg::new(function) }
    }
}

/// What all threads of a launch share.
pub struct Machine<'a> {
    /// By the ids that calls use.
    pub functions: &'a [Code<'a>],
    pub memory: Memory,
    pub placed: Placed,
    blocks_left: u32,
}

impl<'a> Machine<'a> {
    pub fn new(functions: &'a [Code<'a>], launch: &Launch) -> Self {
        let mut memory = Memory::default();
        let placed = Placed::new(launch, &mut memory);
        Self { functions, memory, placed, blocks_left: MAX_BLOCKS }
    }
}

/// A work-item's share of the interleaved frames of its sub-group.
#[derive(Clone, Copy)]
pub struct Frame {
    pub start: u64,
    pub lane: u64,
    pub lanes: u64,
}

/// Why a thread has stopped.
#[derive(Clone, Copy)]
pub enum Pause<'a> {
    /// The instruction needs the work-group. [`Thread::answer`] gives its result.
    Asks(&'a Inst),
    /// [`Thread::pass_barrier`] goes on.
    Barrier(Block),
    Returned,
}

/// One call of a function.
struct Activation<'a> {
    code: &'a Code<'a>,
    block: Block,
    /// The index of the next instruction in the block.
    next: usize,
    values: SecondaryMap<Value, Register>,
    vars: SecondaryMap<Var, Register>,
    /// The results of each call.
    results: SecondaryMap<Value, Vec<Register>>,
    /// How often each loop has gone round since it was entered, or since the last barrier.
    passes: SecondaryMap<Block, usize>,
    allocas: Vec<u64>,
}

pub struct Thread<'a> {
    stack: Vec<Activation<'a>>,
    frame: Option<Frame>,
    /// The thread has done something that must not be done twice.
    pub has_acted: bool,
}

impl<'a> Activation<'a> {
    fn new(code: &'a Code<'a>, args: &[Register]) -> Self {
        let (vars, results, passes, allocas) = Default::default();
        let mut values = SecondaryMap::new();
        for (&param, arg) in code.function.params().iter().zip(args) {
            values[param] = arg.clone();
        }
        Self { code, block: code.function.entry, next: 0, values, vars, results, passes, allocas }
    }

    fn current(&self) -> Option<Value> {
        self.code.function[self.block].insts.get(self.next).copied()
    }

    fn read(&self, machine: &Machine, value: Value) -> Result<Register, Cause> {
        let Inst { ref op, ty, .. } = self.code.function[value];
        Ok(match *op {
            _ if ty.bits() > u128::BITS => return Err(Cause::Unsupported),
            Op::Const(bits) => splat(ty, Element::new(ty, bits)),
            Op::Table(ref table) => table.iter().map(|&bits| Element::new(ty, bits)).collect(),
            Op::Undef => splat(ty, Element::undefined(ty)),
            Op::Symbol(number) => {
                let address =
                    machine.placed.buffers.get(number as usize).ok_or(Cause::Unsupported)?;
                splat(ty, Element::new(ty, *address))
            }
            _ => self.values[value].clone(),
        })
    }

    fn read_all(
        &self,
        machine: &Machine,
        values: &[Value],
    ) -> Result<SmallVec<[Register; 3]>, Cause> {
        values.iter().map(|&value| self.read(machine, value)).collect()
    }

    fn follow(&mut self, machine: &mut Machine, edge: &Edge) -> Result<(), Cause> {
        machine.blocks_left = machine.blocks_left.checked_sub(1).ok_or(Cause::TooLong)?;
        let args = self.read_all(machine, &edge.args)?;
        for (&param, arg) in self.code.function[edge.block].params.iter().zip(args) {
            self.values[param] = arg;
        }
        let goes_round = self.code.cfg.dominates(edge.block, self.block);
        self.passes[edge.block] = if goes_round { self.passes[edge.block] + 1 } else { 0 };
        (self.block, self.next) = (edge.block, 0);
        Ok(())
    }
}

impl<'a> Thread<'a> {
    pub fn new(code: &'a Code<'a>, args: &[Register], frame: Option<Frame>) -> Self {
        Self { stack: vec![Activation::new(code, args)], frame, has_acted: false }
    }

    fn top(&self) -> &Activation<'a> {
        self.stack.last().expect("the thread has not returned")
    }

    fn top_mut(&mut self) -> &mut Activation<'a> {
        self.stack.last_mut().expect("the thread has not returned")
    }

    pub fn fault(&self, cause: Cause) -> Fault {
        let top = self.top();
        let Code { function, cfg } = top.code;
        let what = match top.current() {
            Some(inst) => format!("`{}`, instruction {}", function[inst].op, top.next),
            None => "the end".into(),
        };
        Fault { cause, place: format!("{what} of b{} in `{}`", cfg.rank(top.block), function.name) }
    }

    /// How far the thread has come. Of two that may yet meet, the one behind compares as less.
    pub fn progress(&self) -> Vec<usize> {
        let mut progress = Vec::new();
        for Activation { code: Code { cfg, .. }, block, next, passes, .. } in &self.stack {
            let loops: Vec<Block> = cfg.loops(*block).collect();
            progress.extend(loops.into_iter().rev().flat_map(|it| [cfg.rank(it), passes[it]]));
            progress.extend([cfg.rank(*block), *next]);
        }
        progress
    }

    /// The first lane of each operand of the instruction that the thread asks about.
    pub fn operands(&self, machine: &Machine, inst: &Inst) -> Result<Vec<Element>, Fault> {
        let operands = self.top().read_all(machine, &inst.args).map_err(|it| self.fault(it))?;
        Ok(operands.iter().map(|operand| operand[0]).collect())
    }

    pub fn answer(&mut self, result: Element) {
        self.finish(scalar(result));
    }

    fn finish(&mut self, result: Register) {
        let top = self.top_mut();
        let value = top.current().expect("the thread is at an instruction");
        top.values[value] = result;
        top.next += 1;
    }

    pub fn pass_barrier(&mut self, machine: &mut Machine) -> Result<(), Fault> {
        self.stack.iter_mut().for_each(|activation| activation.passes.clear());
        let top = self.top_mut();
        let edge = &top.code.function[top.block].terminator.edges()[0];
        top.follow(machine, edge).map_err(|cause| self.fault(cause))
    }

    pub fn run(&mut self, machine: &mut Machine<'a>) -> Result<Pause<'a>, Fault> {
        while let Some(top) = self.stack.last() {
            let step = match top.current() {
                Some(value) => self.instruction(machine, value),
                None => self.terminator(machine),
            };
            if let Some(pause) = step.map_err(|cause| self.fault(cause))? {
                return Ok(pause);
            }
        }
        Ok(Pause::Returned)
    }

    fn terminator(&mut self, machine: &mut Machine) -> Result<Option<Pause<'a>>, Cause> {
        let top = self.top_mut();
        match &top.code.function[top.block].terminator {
            Terminator::Jump(edge) => top.follow(machine, edge)?,
            Terminator::Branch { condition, edges, .. } => {
                let holds = top.read(machine, *condition)?[0].defined("a branch's condition")?;
                top.follow(machine, &edges[usize::from(holds == 0)])?;
            }
            Terminator::Barrier(_) => return Ok(Some(Pause::Barrier(top.block))),
            Terminator::Return(values) => {
                let results = top.read_all(machine, values)?;
                top.allocas.iter().for_each(|&start| machine.memory.free(start));
                self.stack.pop();
                if let Some(caller) = self.stack.last_mut() {
                    let call = caller.current().expect("the caller is at its call");
                    caller.results[call] = results.into_vec();
                    caller.next += 1;
                }
            }
            Terminator::Unreachable => return Err(Cause::Unreachable),
        }
        Ok(None)
    }

    fn instruction(
        &mut self,
        machine: &mut Machine<'a>,
        value: Value,
    ) -> Result<Option<Pause<'a>>, Cause> {
        let function = self.top().code.function;
        let inst = &function[value];
        if inst.ty.bits() > u128::BITS {
            return Err(Cause::Unsupported);
        }
        self.has_acted |= has_item_effect(&inst.op) && !matches!(inst.op, Op::Set(_));
        let (args, ty) = (self.top().read_all(machine, &inst.args)?, inst.ty);
        let type_of =
            |index: usize| inst.args.get(index).map_or(Type::VOID, |&arg| function[arg].ty);
        let result = match inst.op {
            Op::Query(..)
            | Op::Argument(_)
            | Op::Lane
            | Op::Frames
            | Op::Keep(_)
            | Op::Stop
            | Op::Require
            | Op::Meet
            | Op::Ballot
            | Op::ReadLane
            | Op::Fold(..) => {
                return Ok(Some(Pause::Asks(inst)));
            }
            Op::Call(callee) => {
                let code = machine.functions.get(callee.index()).ok_or(Cause::Unsupported)?;
                self.stack.push(Activation::new(code, &args));
                return Ok(None);
            }
            Op::Unanimous => args[0].clone(),
            Op::Result(index) => self.top().results[inst.args[0]][index as usize].clone(),
            Op::Load(access) => {
                let mut loaded = splat(ty, Element::default());
                let gathers = args[0].len() > 1;
                for (lane, address) in self.addresses(access, ty, &args[0], args.get(1))? {
                    loaded[lane] = machine.memory.load(address, ty, gathers)?;
                }
                loaded
            }
            Op::Store(access) => {
                for (lane, address) in self.addresses(access, type_of(1), &args[0], args.get(2))? {
                    machine.memory.store(address, type_of(1), args[1][lane])?;
                }
                Register::new()
            }
            Op::Atomic(op, access) => {
                let ty = if op == Atomic::Store { type_of(1) } else { ty };
                let (_, address) = self.addresses(access, ty, &args[0], None)?[0];
                scalar(atomic(&mut machine.memory, op, ty, address, &args[1..])?)
            }
            // No time passes here, so that two runs of a function agree.
            Op::Clock => scalar(Element::new(ty, 0u64)),
            Op::Fence(..) | Op::Prefetch { .. } => Register::new(),
            Op::Alloca { bytes, align } => {
                let start = machine.memory.allocate(bytes, align);
                self.top_mut().allocas.push(start);
                scalar(Element::new(ty, start))
            }
            Op::Get(var) => match &self.top().vars[var] {
                unset if unset.is_empty() => splat(ty, Element::undefined(ty)),
                set => set.clone(),
            },
            Op::Set(var) => {
                self.top_mut().vars[var] = args[0].clone();
                Register::new()
            }
            Op::Hold(_) => args[0].clone(),
            ref op => pure::evaluate(op, ty, type_of(args.len().wrapping_sub(1)), &args)?,
        };
        self.finish(result);
        Ok(None)
    }

    /// Each lane that takes part in an access, with its address.
    fn addresses(
        &self,
        access: Access,
        ty: Type,
        pointers: &Register,
        mask: Option<&Register>,
    ) -> Result<SmallVec<[(usize, u64); 1]>, Cause> {
        let (mut addresses, bytes) = (SmallVec::new(), u64::from(ty.bytes()));
        for lane in 0..usize::from(ty.lanes) {
            if mask.map(|mask| mask[lane].defined("a mask")).transpose()? == Some(0) {
                continue;
            }
            let address = pointers[lane % pointers.len()].defined("an address")? as u64;
            if !address.is_multiple_of(access.align.into()) {
                return Err(Cause::Misaligned { address, align: access.align });
            }
            let is_offset = access.space == Space::Private && address < Memory::FIRST_ADDRESS;
            addresses.push((
                lane,
                match self.frame.filter(|_| is_offset) {
                    Some(frame) => frame.start + address * frame.lanes + frame.lane * bytes,
                    None if pointers.len() == 1 => address.wrapping_add(lane as u64 * bytes),
                    None => address,
                },
            ));
        }
        Ok(addresses)
    }
}

fn atomic(
    memory: &mut Memory,
    op: Atomic,
    ty: Type,
    address: u64,
    operands: &[Register],
) -> Result<Element, Cause> {
    let old = memory.load(address, ty, false)?;
    let new = match (op, op.binary()) {
        (_, Some(binary)) => pure::binary(binary, Flags::default(), ty, old, operands[0][0])?,
        (Atomic::Load, _) => old,
        (Atomic::CompareExchange, _) => {
            let role = "what a compare-and-exchange compares";
            if old.defined(role)? == operands[0][0].defined(role)? { operands[1][0] } else { old }
        }
        _ => operands[0][0],
    };
    memory.store(address, ty, new)?;
    Ok(old)
}
