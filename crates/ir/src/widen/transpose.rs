//! Converts between memory order, where each lane's fields lie together, and one vector per field.
//!
//! A shuffle is cheap only within a *block*: 128 bits, or a whole register with AVX-512. So memory is
//! cut into *pieces* of that size, each goes to the block of the lanes that it belongs to, and all
//! blocks are then transposed at once. Four floats for each of eight lanes take eight shuffles so.

use crate::{Builder, Inst, Op, Target, Type, Value};

/// The elements in a block, for lanes that have `count` fields each.
pub fn block_length(target: Target, element: Type, lanes: u32, count: u32) -> u32 {
    let length = target.shuffle_bits / element.bits();
    let fits = length > 1 && length.is_power_of_two() && length < lanes;
    let is_even = count > 1 && (count.is_power_of_two() || count.is_multiple_of(length.max(1)));
    if fits && is_even { length } else { lanes }
}

/// Takes the pieces in memory order, and gives a vector of `lanes` for each field.
pub fn deinterleave(b: &mut Builder, pieces: &[Value], lanes: u32) -> Vec<Value> {
    let block = u32::from(b.ty(pieces[0]).lanes);
    let count = pieces.len() / (lanes / block) as usize;
    let vectors: Vec<Value> =
        (0..count).map(|at| join(b, every(pieces, at, count), lanes)[0]).collect();
    let squares = squares(count, block);
    (0..squares).flat_map(|at| unzip(b, &every(&vectors, at, squares), block)).collect()
}

/// The reverse of [`deinterleave`], for pieces of `block` elements.
pub fn interleave(b: &mut Builder, fields: &[Value], block: u32) -> Vec<Value> {
    let side = fields.len() / squares(fields.len(), block);
    let squares: Vec<Vec<Value>> =
        fields.chunks(side).map(|square| zip(b, square, block)).collect();
    let vectors = (0..side).flat_map(|row| squares.iter().map(move |square| square[row]));
    let (pieces, blocks) =
        (resize(b, vectors.collect(), block), u32::from(b.ty(fields[0]).lanes) / block);
    (0..blocks as usize).flat_map(|at| every(&pieces, at, blocks as usize)).collect()
}

/// If each lane fills whole pieces, there are this many square transposes that need not meet.
fn squares(count: usize, block: u32) -> usize {
    if count.is_multiple_of(block as usize) { count / block as usize } else { 1 }
}

fn every(values: &[Value], first: usize, step: usize) -> Vec<Value> {
    values.iter().copied().skip(first).step_by(step).collect()
}

/// A shuffle that does the same in each block. `pick` counts through a block of `x`, then one of `y`.
fn in_blocks(b: &mut Builder, [x, y]: [Value; 2], block: u32, pick: impl Fn(u32) -> u32) -> Value {
    let lanes = u32::from(b.ty(x).lanes);
    b.shuffle(x, y, lanes, |lane| {
        let from = pick(lane % block);
        from / block * lanes + lane / block * block + from % block
    })
}

/// Takes `k` vectors whose blocks are in memory order, and gives the `k` fields.
fn unzip(b: &mut Builder, vectors: &[Value], block: u32) -> Vec<Value> {
    let count = vectors.len() as u32;
    if count % 2 == 1 {
        return (0..count)
            .map(|field| pick(b, vectors, block, |lane| lane * count + field))
            .collect();
    }
    let [even, odd] = [0, 1].map(|parity| {
        let halves: Vec<Value> = vectors
            .chunks(2)
            .map(|pair| in_blocks(b, [pair[0], pair[1]], block, |lane| 2 * lane + parity))
            .collect();
        unzip(b, &halves, block)
    });
    even.into_iter().zip(odd).flat_map(<[Value; 2]>::from).collect()
}

/// The reverse of [`unzip`].
fn zip(b: &mut Builder, fields: &[Value], block: u32) -> Vec<Value> {
    let count = fields.len() as u32;
    if count % 2 == 1 {
        let source = |element: u32| element % count * block + element / count;
        return (0..count)
            .map(|vector| pick(b, fields, block, |lane| source(vector * block + lane)))
            .collect();
    }
    let [even, odd] = [0, 1].map(|parity| zip(b, &every(fields, parity, 2), block));
    let both = |pair: (Value, Value)| {
        [0, block / 2]
            .map(|from| in_blocks(b, pair.into(), block, |lane| from + lane / 2 + lane % 2 * block))
    };
    even.into_iter().zip(odd).flat_map(both).collect()
}

/// A vector whose blocks have the elements `source(lane)` of that block of all `vectors` in a row.
fn pick(b: &mut Builder, vectors: &[Value], block: u32, source: impl Fn(u32) -> u32) -> Value {
    let mut result = in_blocks(b, [vectors[0]; 2], block, |lane| source(lane) % block);
    for (index, &vector) in (1..).zip(&vectors[1..]) {
        let from =
            |lane| if source(lane) / block == index { block + source(lane) % block } else { lane };
        result = in_blocks(b, [result, vector], block, from);
    }
    result
}

/// The same elements, in the same order, as vectors of `lanes`.
pub fn resize(b: &mut Builder, vectors: Vec<Value>, lanes: u32) -> Vec<Value> {
    let length = u32::from(b.ty(vectors[0]).lanes);
    if length <= lanes {
        return join(b, vectors, lanes);
    }
    let starts = || (0..length).step_by(lanes as usize);
    let pieces = vectors.into_iter().flat_map(|vector| starts().map(move |start| (vector, start)));
    pieces.map(|(vector, start)| b.shuffle(vector, vector, lanes, |lane| start + lane)).collect()
}

/// Joins short vectors, in order, into vectors of `lanes`.
pub fn join(b: &mut Builder, mut pieces: Vec<Value>, lanes: u32) -> Vec<Value> {
    let count = (lanes / u32::from(b.ty(pieces[0]).lanes)).max(1) as usize;
    if let Some(wholes) = pieces.chunks(count).map(|pieces| whole(b, pieces, lanes)).collect() {
        return wholes;
    }
    while u32::from(b.ty(pieces[0]).lanes) < lanes {
        let double = 2 * u32::from(b.ty(pieces[0]).lanes);
        pieces =
            pieces.chunks(2).map(|pair| b.shuffle(pair[0], pair[1], double, |lane| lane)).collect();
    }
    pieces
}

/// The vector of `lanes` that these are the pieces of, if there is one.
fn whole(b: &Builder, pieces: &[Value], lanes: u32) -> Option<Value> {
    let (source, mut next) = (*b.function[pieces[0]].args.first()?, 0..);
    let continues = |&piece: &Value| match &b.function[piece] {
        Inst { op: Op::Shuffle(picks), args, .. } => {
            args[0] == source && picks.iter().all(|&pick| next.next() == Some(pick))
        }
        _ => false,
    };
    (u32::from(b.ty(source).lanes) == lanes && pieces.iter().all(continues)).then_some(source)
}
