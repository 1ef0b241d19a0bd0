//! Facts about a function. Nothing here changes one.

mod address;
mod bundles;
mod cfg;
mod counted;
mod divergence;
mod lock_free;
mod passes_ahead;
mod races;
mod shape;
mod step;
mod structure;
mod waiting;
mod windows;

pub use address::{Address, Arithmetic, Term};
pub use bundles::Bundles;
pub use cfg::Cfg;
pub use counted::Counted;
pub use divergence::{Divergence, Extent, Seeds, Tile, is_convergent};
pub use passes_ahead::{Choice, PassesAhead, Source, Walk};
pub use shape::{Lanes, MAX_WRAPPED_STRIDE, Shape, small_id};
pub use step::{Step, increment};
pub use structure::Structure;
pub use waiting::{waiting_loop, waiting_loops};
pub use windows::{Window, Windows};
