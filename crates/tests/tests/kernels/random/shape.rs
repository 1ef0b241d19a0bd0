//! Chooses the sizes and offsets of a launch.

use super::grammar::Topics;
use fastrand::Rng;

/// The grammar's indices are in range for launches and small offsets up to these.
const MAX_ITEMS: usize = 768;
const MAX_GROUP: usize = 256;
const MAX_SMALL_OFFSET: usize = 19;

/// The widths of groups: around those of vectors and tiles, and a few odd ones.
const WIDTHS: &[usize] =
    &[1, 1, 2, 3, 4, 4, 7, 8, 8, 13, 16, 16, 16, 17, 32, 32, 33, 64, 64, 100, 128, 256];
const HEIGHTS: &[usize] = &[1, 2, 2, 3, 4, 4, 5, 8, 8, 16, 32];
/// Ids from here on pass 2^31 or 2^32 within the launch, or are far beyond them.
const DISTANT_OFFSETS: &[usize] = &[
    0,
    1_700_000_000,
    (1 << 31) - 5,
    (1 << 31) - 64,
    3 << 30,
    (1 << 32) - 7,
    (1 << 32) - 32,
    1 << 40,
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub global: Vec<usize>,
    /// Empty if the driver is to choose.
    pub local: Vec<usize>,
    pub offset: Vec<usize>,
}

fn pick(random: &mut Rng, choices: &[usize]) -> usize {
    choices[random.usize(..choices.len())]
}

impl Shape {
    /// `earlier` is the launch before this one, whose groups it may share.
    pub fn new(random: &mut Rng, topics: &Topics, earlier: Option<&Self>) -> Self {
        let most = 1 + usize::from(topics.has("plane")) + usize::from(topics.has("volume"));
        let kept =
            earlier.filter(|it| !it.local.is_empty() && (topics.has("required") || random.bool()));
        let dimensions =
            if earlier.is_some() && random.u8(..4) == 0 { random.usize(1..=most) } else { most };
        loop {
            let mut local = vec![pick(random, WIDTHS)];
            local.extend((1..dimensions).map(|_| pick(random, HEIGHTS)));
            let mut local = kept.map_or(local, |earlier| earlier.local.clone());
            let is_ragged = topics.has("ragged") && random.u8(..4) > 0;
            let global = local.iter().map(|&size| {
                let whole = size * pick(random, &[1, 1, 2, 2, 3, 4, 8]);
                whole + if is_ragged { random.usize(..size) } else { 0 }
            });
            let global: Vec<_> = global.collect();
            let items: usize = global.iter().product();
            // A handful of work-items seldom fills a vector, so most such launches are passed over.
            let is_wanted = items >= 48 || random.u8(..4) == 0;
            if local.iter().product::<usize>() > MAX_GROUP || items > MAX_ITEMS || !is_wanted {
                continue;
            }
            if !topics.has("groups") && !topics.has("required") && random.bool() {
                local.clear();
            }
            let is_shifted = random.u8(..4) > 0;
            let offset = global.iter().map(|_| if is_shifted { offset(random, topics) } else { 0 });
            return Self { offset: offset.collect(), global, local };
        }
    }

    pub fn items(&self) -> usize {
        self.global.iter().product()
    }

    /// The end of a `run` line.
    pub fn to_text(&self) -> String {
        let lists = [("global", &self.global), ("local", &self.local), ("offset", &self.offset)];
        let given = lists.into_iter().filter(|(_, sizes)| sizes.iter().any(|&size| size > 0));
        let words = given.flat_map(|(keyword, sizes)| {
            [keyword.to_string()].into_iter().chain(sizes.iter().map(usize::to_string))
        });
        words.collect::<Vec<_>>().join(" ")
    }
}

fn offset(random: &mut Rng, topics: &Topics) -> usize {
    let small = random.usize(..=MAX_SMALL_OFFSET);
    if topics.has("distant") {
        pick(random, DISTANT_OFFSETS)
    } else if topics.has("wrapped") {
        (pick(random, &[0, 1, 1, 256]) << 32) + small
    } else if topics.has("shifted") {
        small
    } else {
        0
    }
}
