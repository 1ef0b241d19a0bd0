//! Control flow. Each SPIR-V block becomes one LLVM block, so that phis keep their predecessors.
//! Blocks go in reverse post-order, which puts a definition before its uses however the module
//! orders them, and leaves out those that nothing reaches.

use super::Body;
use crate::constants::literal;
use crate::error::{Result, bail, ensure, error};
use crate::metadata::Node;
use crate::parse::{Id, Instruction};
use crate::types::Type;
use crate::value::{Value, list};
use rspirv::spirv::{LoopControl, Op};
use std::collections::{HashMap, HashSet};

struct Block<'i> {
    label: Id,
    /// All but the label and the terminator.
    instructions: &'i [Instruction<'i>],
    terminator: &'i Instruction<'i>,
    /// One for each edge. A switch's default comes first.
    successors: Vec<Id>,
}

impl Body<'_, '_> {
    /// `instructions` start with the first label.
    pub(super) fn blocks(&mut self, instructions: &[Instruction], result: &Type) -> Result<String> {
        let blocks = self.split(instructions)?;
        let order = reverse_post_order(&blocks)?;
        let mut predecessors: HashMap<Id, Vec<Id>> = HashMap::new();
        let mut loops = HashMap::new();
        let mut codes = Vec::new();
        for block in &order {
            self.set_line(None);
            for instruction in block.instructions {
                self.step(instruction, block.label, &mut loops)?;
            }
            // Only headers that came before are in `loops`, so this finds the back edges.
            let hint = block.successors.iter().find_map(|successor| loops.get(successor));
            self.terminate(block, result, hint.copied())
                .map_err(|error| error.at(block.terminator))?;
            for &successor in &block.successors {
                predecessors.entry(successor).or_default().push(block.label);
            }
            codes.push(std::mem::take(&mut self.code));
        }

        self.set_line(None);
        for (block, code) in order.iter().zip(codes) {
            self.code += &format!("b{}:\n", block.label);
            for phi in block.instructions.iter().filter(|each| each.op == Op::Phi) {
                let predecessors = predecessors.get(&block.label).map_or(&[][..], Vec::as_slice);
                self.phi(phi, predecessors).map_err(|error| error.at(phi))?;
            }
            self.code += &code;
        }
        Ok(std::mem::take(&mut self.code))
    }

    fn split<'i>(&self, instructions: &'i [Instruction<'i>]) -> Result<Vec<Block<'i>>> {
        let types: HashMap<Id, Id> = instructions.iter().map(|each| (each.id, each.ty)).collect();
        let mut blocks = Vec::new();
        for run in instructions.chunk_by(|_, next| next.op != Op::Label) {
            let end = run.iter().rposition(|each| {
                !matches!(
                    each.op,
                    Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR | Op::Nop
                )
            });
            let Some(end @ 1..) = end else {
                return Err(error!("the block has no terminator").at(&run[0]));
            };
            let terminator = &run[end];
            let successors =
                self.successors(terminator, &types).map_err(|error| error.at(terminator))?;
            blocks.push(Block {
                label: run[0].id,
                instructions: &run[1..end],
                terminator,
                successors,
            });
        }
        Ok(blocks)
    }

    /// `types` has the type of each value that the function's blocks define.
    fn successors(&self, terminator: &Instruction, types: &HashMap<Id, Id>) -> Result<Vec<Id>> {
        Ok(match terminator.op {
            Op::Branch => vec![terminator.word(0)?],
            Op::BranchConditional => vec![terminator.word(1)?, terminator.word(2)?],
            Op::Switch => {
                let selector = terminator.word(0)?;
                let ty = match (types.get(&selector), self.values.get(&selector)) {
                    (Some(&ty), _) => self.module.ty(ty)?,
                    (None, Some(parameter)) => parameter.ty.clone(),
                    (None, None) => self.module.type_of_constant(selector)?,
                };
                let cases = cases(terminator, &ty)?;
                std::iter::once(terminator.word(1)?)
                    .chain(cases.into_iter().map(|(_, label)| label))
                    .collect()
            }
            Op::Return | Op::ReturnValue | Op::Unreachable => Vec::new(),
            _ => bail!("it ends a block, and is not a branch or a return"),
        })
    }

    fn step(
        &mut self,
        instruction: &Instruction,
        label: Id,
        loops: &mut HashMap<Id, Node>,
    ) -> Result<()> {
        if let Some(line) = self.module.line(instruction) {
            self.set_line(Some(line));
        }
        match instruction.op {
            _ if self.module.ends_line(instruction) => self.set_line(None),
            Op::LoopMerge => {
                loops.extend(self.loop_hint(instruction.rest(2)).map(|hint| (label, hint)))
            }
            Op::Phi => {
                let ty =
                    self.module.data_type(instruction.ty).map_err(|error| error.at(instruction))?;
                self.pass_on_volatile(instruction, &ty);
                self.values
                    .insert(instruction.id, Value::new(ty, &format!("%v{}", instruction.id)));
            }
            _ => self.translate(instruction)?,
        }
        Ok(())
    }

    /// `control` is the mask, and then the parameters of its bits in their order.
    fn loop_hint(&mut self, control: &[u32]) -> Option<Node> {
        let mask = LoopControl::from_bits_retain(*control.first()?);
        let hint = if mask.contains(LoopControl::DONT_UNROLL) {
            "!\"llvm.loop.unroll.disable\"".to_owned()
        } else if mask.contains(LoopControl::PARTIAL_COUNT) {
            let with_parameter = LoopControl::DEPENDENCY_LENGTH
                | LoopControl::MIN_ITERATIONS
                | LoopControl::MAX_ITERATIONS
                | LoopControl::ITERATION_MULTIPLE
                | LoopControl::PEEL_COUNT;
            let count = control.get(1 + (mask & with_parameter).bits().count_ones() as usize)?;
            format!("!\"llvm.loop.unroll.count\", i32 {}", (*count).clamp(1, 1024))
        } else if mask.contains(LoopControl::UNROLL) {
            "!\"llvm.loop.unroll.enable\"".to_owned()
        } else {
            return None;
        };
        Some(self.module.metadata.distinct(|node| format!("!{{{node}, !{{{hint}}}}}")))
    }

    fn terminate(&mut self, block: &Block, result: &Type, hint: Option<Node>) -> Result<()> {
        let (terminator, targets) = (block.terminator, &block.successors);
        self.origin = (terminator.name, 0);
        let text = match terminator.op {
            Op::Branch => format!("br label %b{}", targets[0]),
            Op::BranchConditional => {
                let condition = self.operand(terminator, 0)?.expect(&Type::Bool)?;
                format!("br {condition}, label %b{}, label %b{}", targets[0], targets[1])
            }
            Op::Switch => {
                let selector = self.operand(terminator, 0)?;
                let mut text = format!("switch {selector}, label %b{} [", targets[0]);
                for (value, label) in cases(terminator, &selector.ty)? {
                    text += &format!(" {value}, label %b{label}");
                }
                text + " ]"
            }
            Op::Return => {
                ensure!(*result == Type::Void, "the function must return {result}");
                "ret void".to_owned()
            }
            Op::ReturnValue => format!("ret {}", self.operand(terminator, 0)?.expect(result)?),
            _ => "unreachable".to_owned(),
        };
        let hint = hint.map_or(String::new(), |node| format!(", !llvm.loop {node}"));
        self.statement(format_args!("{text}{hint}"));
        Ok(())
    }

    /// LLVM wants a value for each edge, where SPIR-V gives one for each predecessor.
    fn phi(&mut self, phi: &Instruction, predecessors: &[Id]) -> Result<()> {
        let ty = self.module.ty(phi.ty)?;
        let given: HashMap<Id, Id> =
            phi.operands.as_chunks().0.iter().map(|&[value, parent]| (parent, value)).collect();
        ensure!(!predecessors.is_empty(), "it is in the function's first block");
        let mut incoming = Vec::new();
        for parent in predecessors {
            let id = given
                .get(parent)
                .ok_or_else(|| error!("it has no value for the predecessor %{parent}"))?;
            incoming.push(format!("[{}, %b{parent}]", self.value(*id)?.expect(&ty)?.text));
        }
        self.origin = (phi.name, phi.id);
        self.statement(format_args!("%v{} = phi {ty} {}", phi.id, list(incoming)));
        Ok(())
    }
}

fn cases(switch: &Instruction, ty: &Type) -> Result<Vec<(Value, Id)>> {
    let &Type::Int(bits) = ty else {
        bail!("it needs an integer, and got {ty}");
    };
    let words = bits.div_ceil(32) as usize;
    let mut seen = HashSet::new();
    let case = |case: &[u32]| {
        ensure!(case.len() == words + 1, "its last case is cut short");
        let value = Value::constant(ty, literal(&case[..words], bits)?)?;
        ensure!(seen.insert(value.bits()), "it has the case {} twice", value.text);
        Ok((value, case[words]))
    };
    switch.rest(2).chunks(words + 1).map(case).collect()
}

fn reverse_post_order<'b, 'i>(blocks: &'b [Block<'i>]) -> Result<Vec<&'b Block<'i>>> {
    let by_label: HashMap<Id, &Block> = blocks.iter().map(|block| (block.label, block)).collect();
    let mut seen = HashSet::from([blocks[0].label]);
    let mut stack = vec![(&blocks[0], blocks[0].successors.iter())];
    let mut order = Vec::new();
    while let Some((block, successors)) = stack.last_mut() {
        match successors.next_back() {
            Some(label) if seen.insert(*label) => {
                let unknown =
                    || error!("%{label} is not a block of this function").at(block.terminator);
                let next = *by_label.get(label).ok_or_else(unknown)?;
                stack.push((next, next.successors.iter()));
            }
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    Ok(order)
}
