//! Converts between memory order, where each lane's fields lie together, and one vector per field.

use crate::{Builder, Value};

/// Takes `k` vectors in memory order and gives the `k` fields.
pub fn deinterleave(b: &mut Builder, vectors: &[Value]) -> Vec<Value> {
    let (count, lanes) = (vectors.len() as u32, u32::from(b.ty(vectors[0]).lanes));
    if count % 2 == 1 {
        return (0..count).map(|field| pick(b, vectors, |lane| lane * count + field)).collect();
    }
    let [even, odd] = [0, 1].map(|parity| {
        let halves: Vec<Value> = vectors
            .chunks(2)
            .map(|pair| b.shuffle(pair[0], pair[1], lanes, |lane| 2 * lane + parity))
            .collect();
        deinterleave(b, &halves)
    });
    even.into_iter().zip(odd).flat_map(<[Value; 2]>::from).collect()
}

/// The reverse of [`deinterleave`].
pub fn interleave(b: &mut Builder, fields: &[Value]) -> Vec<Value> {
    let (count, lanes) = (fields.len() as u32, u32::from(b.ty(fields[0]).lanes));
    if count % 2 == 1 {
        let source = |element: u32| element % count * lanes + element / count;
        return (0..count)
            .map(|vector| pick(b, fields, |lane| source(vector * lanes + lane)))
            .collect();
    }
    let [even, odd] = [0, 1].map(|parity| {
        let half: Vec<Value> = fields.iter().copied().skip(parity).step_by(2).collect();
        interleave(b, &half)
    });
    let zip = |(even, odd)| {
        [0, lanes / 2]
            .map(|from| b.shuffle(even, odd, lanes, |lane| from + lane / 2 + lane % 2 * lanes))
    };
    even.into_iter().zip(odd).flat_map(zip).collect()
}

/// A vector whose lanes are the elements `source(lane)` of all `vectors` in a row.
fn pick(b: &mut Builder, vectors: &[Value], source: impl Fn(u32) -> u32) -> Value {
    let lanes = u32::from(b.ty(vectors[0]).lanes);
    let mut result = b.shuffle(vectors[0], vectors[0], lanes, |lane| source(lane) % lanes);
    for (index, &vector) in (1..).zip(&vectors[1..]) {
        let from =
            |lane| if source(lane) / lanes == index { lanes + source(lane) % lanes } else { lane };
        result = b.shuffle(result, vector, lanes, from);
    }
    result
}

/// Joins short vectors, in order, into vectors of `lanes`.
pub fn join(b: &mut Builder, mut pieces: Vec<Value>, lanes: u32) -> Vec<Value> {
    while u32::from(b.ty(pieces[0]).lanes) < lanes {
        let double = 2 * u32::from(b.ty(pieces[0]).lanes);
        pieces =
            pieces.chunks(2).map(|pair| b.shuffle(pair[0], pair[1], double, |lane| lane)).collect();
    }
    pieces
}
