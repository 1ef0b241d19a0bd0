//! Arithmetic on intervals of integers.

use num_integer::Integer;
use serde::{Deserialize, Serialize};

/// The signed values from `low` to `high`, in even steps. Without the step, a tiled loop's
/// `for (t = 0; t < n; t += 16) a[t + lid]` would seem to pass `n`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Range {
    pub low: i128,
    pub high: i128,
    /// It divides `high - low`, and is 0 only if that is.
    step: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    Equal,
    Unequal,
    /// `strict` leaves equality out.
    Below {
        signed: bool,
        strict: bool,
    },
    Above {
        signed: bool,
        strict: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    /// A sign extension or a truncation.
    Resize,
    ZeroExtend,
    Add,
    Subtract,
    /// A subtraction under `if (a >= b)`. Intervals alone cannot tell that it is not negative.
    SubtractLesser {
        signed: bool,
    },
    Multiply,
    ShiftLeft,
    ShiftRight {
        signed: bool,
    },
    Divide {
        signed: bool,
    },
    Remainder {
        signed: bool,
    },
    And,
    /// `|` or `^`.
    Or,
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
}

impl Relation {
    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::Unequal,
            Self::Unequal => Self::Equal,
            Self::Below { signed, strict } => Self::Above { signed, strict: !strict },
            Self::Above { signed, strict } => Self::Below { signed, strict: !strict },
        }
    }

    pub fn swapped(self) -> Self {
        match self {
            Self::Below { signed, strict } => Self::Above { signed, strict },
            Self::Above { signed, strict } => Self::Below { signed, strict },
            symmetric => symmetric,
        }
    }
}

impl Range {
    pub const EMPTY: Self = Self { low: 1, high: 0, step: 1 };

    pub fn new(low: i128, high: i128) -> Self {
        if low <= high { Self { low, high, step: (low < high).into() } } else { Self::EMPTY }
    }

    /// `step` divides every difference between the values.
    fn stepping(self, step: i128) -> Self {
        if self.low < self.high { Self { step: step.max(1), ..self } } else { self }
    }

    /// The numbers from `low` to `high` that are in step with these.
    fn between(self, low: i128, high: i128) -> Self {
        let step = self.step.max(1);
        let up = |end: i128| (self.low - end).rem_euclid(step);
        Self::new(low + up(low), high - (step - up(high)) % step).stepping(step)
    }

    pub fn only(number: impl Into<i128>) -> Self {
        let number = number.into();
        Self::new(number, number)
    }

    /// Every value of a type with 1 to 64 bits.
    pub fn full(bits: u32) -> Self {
        let half = 1 << (bits.clamp(1, 64) - 1);
        Self::new(-half, half - 1)
    }

    pub fn is_within(self, other: Self) -> bool {
        self == Self::EMPTY || other.low <= self.low && self.high <= other.high
    }

    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::EMPTY, only) | (only, Self::EMPTY) => only,
            _ => Self::new(self.low.min(other.low), self.high.max(other.high))
                .stepping(self.step.gcd(&other.step).gcd(&(self.low - other.low))),
        }
    }

    /// Moves each end that has grown on to the next of a few marks. Half-way to the type's end is
    /// one, since a counter's next step cannot yet overflow there.
    pub fn widened(self, grown: Self, full: Self) -> Self {
        let low = [0, full.low / 2, full.low].into_iter().find(|&mark| mark <= grown.low);
        let high = [full.high / 2, full.high].into_iter().find(|&mark| mark >= grown.high);
        grown.between(
            low.filter(|_| grown.low < self.low).unwrap_or(grown.low),
            high.filter(|_| grown.high > self.high).unwrap_or(grown.high),
        )
    }

    /// The values that stand in this relation to some value of `other`.
    pub fn restrict(self, relation: Relation, other: Self) -> Self {
        let (mut low, mut high) = (self.low, self.high);
        match relation {
            _ if other == Self::EMPTY => return other,
            Relation::Equal => (low, high) = (low.max(other.low), high.min(other.high)),
            Relation::Unequal if other.low == other.high => {
                (low, high) =
                    (low + i128::from(low == other.low), high - i128::from(high == other.low));
            }
            Relation::Below { signed, strict } if signed || other.low >= 0 => {
                low = if signed { low } else { low.max(0) };
                high = high.min(other.high - i128::from(strict));
            }
            Relation::Above { signed, strict } if signed || other.low >= 0 && low >= 0 => {
                low = low.max(other.low + i128::from(strict));
            }
            _ => {}
        }
        self.between(low, high)
    }

    /// For an operation that is monotonic in each operand.
    fn corners(self, other: Self, operation: impl Fn(i128, i128) -> i128) -> Self {
        let results =
            [self.low, self.high].map(|a| [other.low, other.high].map(|b| operation(a, b)));
        let all = results.as_flattened();
        Self::new(
            all.iter().fold(all[0], |a, &b| a.min(b)),
            all.iter().fold(all[0], |a, &b| a.max(b)),
        )
    }
}

impl Operation {
    /// The exact results for operands of `bits`, which may not fit the result's type.
    pub fn apply(self, a: Range, b: Range, bits: u32) -> Option<Range> {
        if a == Range::EMPTY || b == Range::EMPTY {
            return Some(Range::EMPTY);
        }
        let common_step = a.step.gcd(&b.step);
        let natural = a.low >= 0 && b.low >= 0;
        let is_shift = b.is_within(Range::new(0, i128::from(bits) - 1));
        let read = |signed| if signed || a.low >= 0 { a } else { Range::new(0, (1 << bits) - 1) };
        Some(match self {
            Self::Resize => a,
            Self::ZeroExtend => read(false),
            Self::Add => a.corners(b, |a, b| a + b).stepping(common_step),
            Self::SubtractLesser { signed } if signed || natural => {
                Range::new((a.low - b.high).max(0), a.high - b.low)
            }
            Self::Subtract | Self::SubtractLesser { .. } => {
                a.corners(b, |a, b| a - b).stepping(common_step)
            }
            Self::Multiply => {
                let scaled = |a: Range, by: Range| (by.step == 0).then(|| (a.step * by.low).abs());
                a.corners(b, |a, b| a * b).stepping(scaled(a, b).or(scaled(b, a)).unwrap_or(1))
            }
            Self::ShiftLeft if is_shift => {
                a.corners(b, |a, b| a << b).stepping(if b.step == 0 { a.step << b.low } else { 1 })
            }
            Self::ShiftRight { signed } if is_shift => read(signed).corners(b, |a, b| a >> b),
            Self::Divide { signed } if b.low > 0 => read(signed).corners(b, |a, b| a / b),
            Self::Remainder { signed } if b.low > 0 && (natural || !signed) => {
                Range::new(0, read(signed).high.min(b.high - 1))
            }
            Self::And => {
                Range::new(0, [a, b].iter().filter(|it| it.low >= 0).map(|it| it.high).min()?)
            }
            Self::Or if natural => {
                let all_ones = (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1;
                Range::new(0, all_ones.min(a.high + b.high))
            }
            Self::Min { signed } if signed || b.low >= 0 => read(signed).corners(b, i128::min),
            Self::Max { signed } if signed || natural => a.corners(b, i128::max),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Operation, Range, Relation};

    /// A range of bytes, most often a short one near zero, and one of its values.
    fn sample(random: &mut fastrand::Rng) -> (Range, i8) {
        let most = [3, 9, 127][random.usize(..3)];
        let mut three = [(); 3].map(|()| random.i8(-most - 1..=most));
        if random.bool() {
            three = three.map(|it| it & 127);
        }
        three.sort_unstable();
        (three.into_iter().map(Range::only).fold(Range::EMPTY, Range::join), three[1])
    }

    fn has(range: Range, number: i8) -> bool {
        Range::only(number).is_within(range)
            && (i128::from(number) - range.low) % range.step.max(1) == 0
    }

    #[test]
    fn a_result_that_fits_its_type_holds_every_true_one() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let ((a, x), (b, y), signed) =
                (sample(&mut random), sample(&mut random), random.bool());
            let [p, q] = [x, y].map(|it| if signed { i32::from(it) } else { (it as u8).into() });
            let results = [
                (Operation::Add, Some(p + q)),
                (Operation::Subtract, Some(p - q)),
                (Operation::SubtractLesser { signed }, (p >= q).then_some(p - q)),
                (Operation::Multiply, Some(p * q)),
                (Operation::ShiftLeft, p.checked_shl(q as u32)),
                (Operation::ShiftRight { signed }, p.checked_shr(q as u32)),
                (Operation::Divide { signed }, p.checked_div(q)),
                (Operation::Remainder { signed }, p.checked_rem(q)),
                (Operation::And, Some(p & q)),
                (Operation::Or, Some(if signed { p | q } else { p ^ q })),
                (Operation::Min { signed }, Some(p.min(q))),
                (Operation::Max { signed }, Some(p.max(q))),
            ];
            for (operation, result) in results {
                let range = operation.apply(a, b, 8).filter(|it| it.is_within(Range::full(8)));
                let holds = |(range, result)| has(range, result as i8);
                assert!(range.zip(result).is_none_or(holds), "{operation:?} {x} {y} {a:?} {b:?}");
            }
            let strict = random.bool();
            let below = Relation::Below { signed, strict };
            let order = if p < q || p == q && !strict { below } else { below.negated() };
            for relation in [order, if p == q { Relation::Equal } else { Relation::Unequal }] {
                assert!(has(a.restrict(relation, b), x));
                assert!(has(b.restrict(relation.swapped(), a), y));
            }
        }
    }
}
