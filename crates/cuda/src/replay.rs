//! Starts the launches of a stream, as CUDA graphs once they have come often.
//!
//! On an H200 a plain launch takes the host 3.5 µs. A graph takes 1.4 µs whether it has one kernel or
//! forty, and 0.3 µs more for each whose arguments have changed.

use crate::context::{Context, Current};
use crate::kernel::{Code, Dispatch, Shape};
use crate::tuning::{COLD_GAP_NANOSECONDS, COUNTED_SHAPES, PLAIN_LAUNCHES};
use sorrel_libcuda::{Handle, Status, fetch};
use sorrel_runtime::Result;
use sorrel_runtime::device::gpu::{Launcher, RecentKernels};
use sorrel_sys::log;
use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

/// A CUDA stream, and what has lately been started on it.
pub struct Starter {
    pub context: Arc<Context>,
    pub stream: Handle,
    pub recent: RecentKernels,
    /// The kernels before the latest fence, which may still be running.
    pub earlier: RecentKernels,
    singles: HashMap<Shape, Single>,
}

/// A shape that is launched by itself.
#[derive(Default)]
struct Single {
    /// When it was last launched, in nanoseconds.
    latest: u64,
    /// How often it has been launched plainly, soon after the time before.
    count: u32,
    replay: Replay,
}

#[derive(Default)]
pub enum Replay {
    #[default]
    Untried,
    Graph(Chain),
    /// The driver has refused the graph, and is not asked again.
    Refused,
}

/// A graph of launches that run one after another. It does not keep their code loaded.
pub struct Chain {
    context: Arc<Context>,
    graph: Handle,
    instance: Option<Handle>,
    /// Each with what the instance has for it.
    nodes: Vec<(Handle, Dispatch)>,
}

impl Starter {
    pub fn new(context: &Arc<Context>, stream: Handle) -> Self {
        let (recent, earlier, singles) = Default::default();
        Self { context: context.clone(), stream, recent, earlier, singles }
    }

    /// The kernels that a fault is put down to. It shows in whichever call comes next.
    pub fn suspects(&self) -> &RecentKernels {
        if self.recent.is_empty() { &self.earlier } else { &self.recent }
    }

    pub fn check(&self, done: Result<(), Status>, action: impl Display) -> Result<()> {
        done.map_err(|status| match status.is_fault() {
            true => self.context.error(status, self.suspects()),
            false => self.context.error(status, action),
        })
    }

    pub fn launch_plainly(&mut self, cuda: &Current, launch: &Prepared) -> Result<()> {
        let Prepared { code, dispatch } = launch;
        // SAFETY: as the maker of a `Prepared` has promised.
        let done = unsafe { code.launch(cuda, self.stream, dispatch) };
        self.check(done, format_args!("launching kernel '{}'", code.name))?;
        self.recent.add(&code.name);
        Ok(())
    }

    fn launch_alone(&mut self, cuda: &Current, launch: &Prepared) -> Result<()> {
        let shape = launch.dispatch.shape;
        if self.singles.len() >= COUNTED_SHAPES && !self.singles.contains_key(&shape) {
            self.singles.clear();
        }
        let Single { latest, count, replay } = self.singles.entry(shape).or_default();
        let time = sorrel_sys::clock::now();
        let is_warm = time.saturating_sub(std::mem::replace(latest, time)) < COLD_GAP_NANOSECONDS;
        if !is_warm || *count < PLAIN_LAUNCHES {
            *count += u32::from(is_warm);
        } else if replay.start(&self.context, cuda, self.stream, std::slice::from_ref(launch)) {
            self.recent.add(&launch.code.name);
            return Ok(());
        }
        self.launch_plainly(cuda, launch)
    }

    fn try_held(&mut self, held: &[Prepared], replay: Option<&mut Replay>) -> Result<()> {
        let context = self.context.clone();
        let cuda = &context.enter()?;
        if replay.is_some_and(|replay| replay.start(&context, cuda, self.stream, held)) {
            held.iter().for_each(|launch| self.recent.add(&launch.code.name));
        } else {
            held.iter().try_for_each(|launch| self.launch_alone(cuda, launch))?;
        }
        context.activity.note_work(self.stream);
        Ok(())
    }
}

/// A grid that is ready to start.
pub struct Prepared {
    code: Arc<Code>,
    dispatch: Dispatch,
}

impl Prepared {
    /// # Safety
    ///
    /// `code` made the dispatch, whose addresses are valid until it has run.
    pub unsafe fn new(code: Arc<Code>, dispatch: Dispatch) -> Self {
        Self { code, dispatch }
    }
}

impl Launcher for Starter {
    type Launch = Prepared;
    type Shape = Shape;
    type Replay = Replay;

    fn shape(launch: &Prepared) -> Shape {
        launch.dispatch.shape
    }

    fn launch(&mut self, launch: &Prepared) -> Result<()> {
        let context = self.context.clone();
        self.launch_alone(&context.enter()?, launch)
    }

    /// Launches of these shapes have often succeeded. If one fails now, no command can take the
    /// blame, so every later use of the GPU fails.
    fn start_held(&mut self, held: &[Prepared], replay: Option<&mut Replay>) {
        if let Err(error) = self.try_held(held, replay) {
            self.context.lose(&error);
        }
    }
}

impl Replay {
    /// Whether the launches have been started. If not, none of them has.
    fn start(
        &mut self,
        context: &Arc<Context>,
        cuda: &Current,
        stream: Handle,
        launches: &[Prepared],
    ) -> bool {
        let mut attempt = || {
            if let Self::Untried = self {
                *self = Chain::new(context, cuda, launches)?.map_or(Self::Refused, Self::Graph);
            }
            let Self::Graph(chain) = self else { return Ok(false) };
            chain.start(cuda, stream, launches)
        };
        attempt().unwrap_or_else(|status| {
            log(format_args!(
                "a graph is refused, so its kernels are launched one by one: {}",
                cuda.describe(status)
            ));
            *self = Self::Refused;
            false
        })
    }
}

impl Chain {
    /// `None` if the driver has no such graphs.
    fn new(
        context: &Arc<Context>,
        cuda: &Current,
        launches: &[Prepared],
    ) -> Result<Option<Self>, Status> {
        let Some(graphs) = &cuda.graphs else { return Ok(None) };
        // SAFETY: `fetch` passes a valid place, the launches keep their code loaded, and the driver
        // copies each description.
        unsafe {
            let graph = fetch(|graph| (graphs.create)(graph, 0))?;
            let mut chain =
                Self { context: context.clone(), graph, instance: None, nodes: Vec::new() };
            for Prepared { code, dispatch } in launches {
                let before = chain.nodes.last().map(|(node, _)| node);
                let (count, before) =
                    before.map_or((0, std::ptr::null()), |node| (1, std::ptr::from_ref(node)));
                let node = code.describe(dispatch, |it| {
                    fetch(|node| (graphs.add_kernel)(node, graph, before, count, it))
                })?;
                chain.nodes.push((node, dispatch.clone()));
            }
            chain.instance = Some(fetch(|instance| (cuda.instantiate_graph)(instance, graph, 0))?);
            if launches.len() > 1 {
                log(format_args!("a sequence of {} launches becomes a graph", launches.len()));
            }
            Ok(Some(chain))
        }
    }

    /// `launches` have the shapes of those that the chain was made from.
    fn start(
        &mut self,
        cuda: &Current,
        stream: Handle,
        launches: &[Prepared],
    ) -> Result<bool, Status> {
        let Some((graphs, instance)) = cuda.graphs.as_ref().zip(self.instance) else {
            return Ok(false);
        };
        for ((node, own), Prepared { code, dispatch }) in self.nodes.iter_mut().zip(launches) {
            if own != dispatch {
                // SAFETY: the node has this code, and replays in flight keep their own parameters.
                code.describe(dispatch, |it| unsafe {
                    (graphs.update_kernel)(instance, *node, it)
                })
                .result()?;
                own.clone_from(dispatch);
            }
        }
        // SAFETY: the instance now equals the launches, whose makers have vouched for them.
        unsafe { (cuda.launch_graph)(instance, stream) }.result().map(|()| true)
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        if let Ok(cuda) = self.context.enter() {
            // SAFETY: both are ours, and the driver lets a replay in flight finish.
            unsafe {
                self.instance.map(|instance| (cuda.destroy_graph_instance)(instance));
                (cuda.destroy_graph)(self.graph);
            }
        }
    }
}
