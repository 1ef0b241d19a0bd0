//! Makes a failing kernel small, by changes that keep it defined and free of races.

use super::program::{Kind, Node, Program, render_block, words};
use super::shape::Shape;

/// `fails` is asked about ever smaller programs. The last for which it is true comes back.
pub fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> bool) -> Program {
    loop {
        let before = program.to_case();
        let mut text = before.clone();
        let mut index = 0;
        while let Some(candidate) = nth_change(&program, index) {
            // A change to a helper that nothing calls is not worth a run.
            let new_text = candidate.to_case();
            if new_text != text && fails(&candidate) {
                (program, text) = (candidate, new_text);
            } else {
                index += 1;
            }
        }
        if text == before {
            return program;
        }
    }
}

/// Counts down to the change that is to be made.
struct Countdown(usize);

impl Countdown {
    fn is_due(&mut self) -> bool {
        self.0 = self.0.wrapping_sub(1);
        self.0 == usize::MAX
    }
}

/// The changes are in order of how much they are likely to remove.
fn nth_change(program: &Program, index: usize) -> Option<Program> {
    let mut program = program.clone();
    let countdown = &mut Countdown(index);
    if let Some(index) = (0..program.launches.len()).find(|_| countdown.is_due()) {
        // The last launch stays, and the program is then unchanged.
        if program.launches.len() > 1 {
            program.launches.remove(index);
        }
        return Some(program);
    }
    let mut each_body = |change: fn(&mut Vec<Node>, &mut Countdown) -> bool| {
        program.functions.iter_mut().rev().any(|function| change(&mut function.body, countdown))
    };
    let changed = each_body(change_statements)
        || each_body(|body, countdown| {
            body.iter_mut().any(|node| change_operands(node, countdown))
        })
        || change_launch(&mut program, countdown);
    changed.then_some(program)
}

fn change_statements(block: &mut Vec<Node>, countdown: &mut Countdown) -> bool {
    for length in [16, 4, 1] {
        for start in (0..(block.len() + 1).saturating_sub(length)).step_by(length) {
            let stays = block[start + length - 1].kind == Kind::Ending;
            if !stays && countdown.is_due() {
                block.drain(start..start + length);
                return true;
            }
        }
    }
    for index in 0..block.len() {
        let statement = &mut block[index];
        for inner in &mut statement.blocks {
            let text = render_block(inner);
            let bound = words(&text).any(|word| matches!(word, "break" | "continue" | "goto"));
            if statement.kind == Kind::Statement && !bound && countdown.is_due() {
                let inner = std::mem::take(inner);
                block.splice(index..=index, inner);
                return true;
            }
            if change_statements(inner, countdown) {
                return true;
            }
        }
    }
    false
}

fn change_operands(node: &mut Node, countdown: &mut Countdown) -> bool {
    for operand in &mut node.operands {
        let mut simpler = Vec::new();
        if !["0u", "1u"].contains(&operand.text.as_str()) {
            simpler.extend(["1u", "0u"].map(|text| Node::leaf(operand.kind, text)));
        }
        // An index is in range only as a whole.
        if operand.kind != Kind::Index {
            simpler
                .extend(operand.operands.iter().filter(|part| part.kind == operand.kind).cloned());
        }
        if let Some(replacement) = simpler.into_iter().find(|_| countdown.is_due()) {
            *operand = replacement;
            return true;
        }
        if change_operands(operand, countdown) {
            return true;
        }
    }
    node.blocks.iter_mut().flatten().any(|statement| change_operands(statement, countdown))
}

/// Several launches may have to agree on their groups, so only a single one is changed.
fn change_launch(program: &mut Program, countdown: &mut Countdown) -> bool {
    let [launch] = &mut program.launches[..] else { return false };
    let Shape { global, local, offset } = &mut launch.shape;
    let is_one_group = local.is_empty() || global == local;
    if global.len() > 1 && countdown.is_due() {
        let _ = [global, local, offset].map(Vec::pop);
    } else if offset.iter().any(|&offset| offset > 0) && countdown.is_due() {
        offset.fill(0);
    } else if !is_one_group && countdown.is_due() {
        global.clone_from(local);
    } else if is_one_group && global[0] > 1 && countdown.is_due() {
        global[0] /= 2;
        local.iter_mut().take(1).for_each(|width| *width /= 2);
    } else {
        return false;
    }
    true
}
