//! Rewrites the queries for ids and sizes.

use super::{callees_first, rewrite};
use crate::{Binary, Builder, Cast, Function, FunctionId, Functions, Inst, Op, Query, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

/// Gives each helper the answers that it asks for as parameters, so only the kernel has queries.
/// Arguments that a helper ignores are dropped, lest the kernel seem to need an id for them.
pub fn pass_queries_down(functions: &mut Functions, kernel: FunctionId) {
    let mut asked = SecondaryMap::<FunctionId, Vec<(Op, Type)>>::new();
    let mut ignored = SecondaryMap::<FunctionId, Vec<usize>>::new();
    for id in callees_first(functions, kernel) {
        rewrite(&mut functions[id], |b, _, inst| {
            let Op::Call(callee) = inst.op else { return None };
            let mut args = inst.args.clone();
            ignored[callee].iter().for_each(|&index| args[index] = b.undef(b.ty(args[index])));
            args.extend(asked[callee].iter().map(|(op, ty)| b.emit(op.clone(), *ty, &[])));
            Some(b.emit(inst.op.clone(), inst.ty, &args))
        });
        if id == kernel {
            continue;
        }
        let function = &mut functions[id];
        super::remove_dead_code(function);
        let used: FxHashSet<Value> =
            function.order().into_iter().flat_map(|block| function.operands(block)).collect();
        ignored[id] = (0..function.params().len())
            .filter(|&index| !used.contains(&function.params()[index]))
            .collect();
        let (mut own, first) = (Vec::new(), functions[id].params().len());
        rewrite(&mut functions[id], |b, _, inst| {
            let Op::Query(..) = inst.op else { return None };
            let index = own.iter().position(|(op, _)| *op == inst.op).unwrap_or_else(|| {
                own.push((inst.op.clone(), inst.ty));
                b.function.add_param(b.function.entry, inst.ty);
                own.len() - 1
            });
            Some(b.function.params()[first + index])
        });
        asked[id] = own;
    }
}

/// Finds `get_group_id(d) * get_local_size(d) + get_local_id(d)`, the habit of CUDA programmers.
///
/// A kernel that uses its groups for nothing else may be tiled as the device likes. The local size
/// is only the enqueued one if no group is ragged, which `uniform_groups` says.
pub fn find_positions(function: &mut Function, uniform_groups: bool, local_size: Option<[u64; 3]>) {
    rewrite(function, |b, _, inst| match inst.op {
        Op::Query(Query::LocalSize, dimension) if uniform_groups => {
            Some(b.query(Query::EnqueuedLocalSize, dimension.into()))
        }
        Op::Binary(Binary::Add, _) if inst.ty.bits() >= 32 => {
            let function = &*b.function;
            let orders = |args: &[Value]| [(args[0], args[1]), (args[1], args[0])];
            let dimension = orders(&inst.args).into_iter().find_map(|(local, origin)| {
                let dimension = asks(function, local, Query::LocalId)?;
                let is = |value, query| asks(function, value, query) == Some(dimension);
                let known = |size: Option<i64>| {
                    size.is_some() && size == local_size.map(|sizes| sizes[dimension] as i64)
                };
                let origin = &function[origin];
                let matches = match origin.op {
                    Op::Binary(Binary::Mul, _) => {
                        orders(&origin.args).into_iter().any(|(group, size)| {
                            is(group, Query::GroupId)
                                && (is(size, Query::EnqueuedLocalSize)
                                    || known(function.constant(size)))
                        })
                    }
                    Op::Binary(Binary::Shl, _) => {
                        let shift =
                            function.constant(origin.args[1]).filter(|it| (0..32).contains(it));
                        is(origin.args[0], Query::GroupId) && known(shift.map(|shift| 1 << shift))
                    }
                    _ => false,
                };
                matches.then_some(dimension)
            })?;
            let position = b.query(Query::Position, dimension);
            Some(b.resize(Cast::ZExt, position, inst.ty))
        }
        _ => None,
    });
}

/// The dimension, if `value` is this query or a truncation of it.
fn asks(function: &Function, value: Value, query: Query) -> Option<usize> {
    match function[value].op {
        Op::Cast(Cast::Trunc) => asks(function, function[value].args[0], query),
        Op::Query(asked, dimension) if asked == query => Some(dimension.into()),
        _ => None,
    }
}

/// Derives all ids from the linear one, so that a vector's lanes can run across the ends of rows.
pub fn flatten_group(function: &mut Function, local_size: Option<[u64; 3]>) {
    rewrite(function, |b, _, inst| {
        let Op::Query(query, dimension) = inst.op else { return None };
        let dimension = usize::from(dimension);
        if !query.is_id() {
            return None;
        }
        let size = |b: &mut Builder, dimension: usize| {
            let size = match local_size {
                Some(sizes) => b.i64(sizes[dimension] as i64),
                None => b.query(Query::LocalSize, dimension),
            };
            b.cast(Cast::Trunc, size, Type::I32)
        };
        let linear = b.query(Query::LinearId, 0);
        let mut id = b.cast(Cast::Trunc, linear, Type::I32);
        for lower in 0..dimension {
            let size = size(b, lower);
            id = b.binary(Binary::UDiv, id, size);
        }
        let size = size(b, dimension);
        let id = b.binary(Binary::URem, id, size);
        let mut id = b.cast(Cast::ZExt, id, Type::I64);
        if query != Query::LocalId {
            let (group, size) =
                (b.query(Query::GroupId, dimension), b.query(Query::EnqueuedLocalSize, dimension));
            let origin = b.mul(group, size);
            id = b.add(origin, id);
        }
        if query == Query::GlobalId {
            let offset = b.query(Query::GlobalOffset, dimension);
            id = b.add(id, offset);
        }
        Some(id)
    });
}

/// Asks each query once, at the start. LLVM may have merged two equal ones into a phi, which would
/// hide that the value is an id.
pub fn hoist_queries(function: &mut Function) {
    let queries: Vec<Inst> = function
        .insts()
        .map(|value| function[value].clone())
        .filter(|inst| matches!(inst.op, Op::Query(..)))
        .collect();
    let first: Vec<Value> = queries.into_iter().map(|inst| function.values.push(inst)).collect();
    let entry = function.entry;
    function[entry].insts.splice(0..0, first);
    super::simplify(function);
}

/// Derives what a kernel asks about its group from its position, for groups of a known size. A vector
/// may then take its lanes from several of them.
pub fn merge_groups(function: &mut Function, local_size: [u64; 3]) {
    rewrite(function, |b, _, inst| {
        let Op::Query(query, dimension) = inst.op else { return None };
        let (dimension, size) = (usize::from(dimension), local_size[usize::from(dimension)]);
        let (whole, op, shift, operand) = match query {
            Query::LocalSize | Query::EnqueuedLocalSize => return Some(b.i64(size as i64)),
            Query::LocalId => (Query::Position, Binary::URem, Binary::And, size - 1),
            Query::GroupId => (Query::Position, Binary::UDiv, Binary::LShr, size.ilog2().into()),
            Query::GroupCount => {
                (Query::GlobalSize, Binary::UDiv, Binary::LShr, size.ilog2().into())
            }
            _ => return None,
        };
        let whole = b.query(whole, dimension);
        Some(if size.is_power_of_two() {
            b.with(shift, whole, operand as i64)
        } else {
            b.with(op, whole, size as i64)
        })
    });
}
