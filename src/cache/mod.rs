//! The service: contexts, slots, jobs, warm-up, retirement and statistics.

mod binder;
mod build;
mod checks;
mod config;
mod context;
mod debug;
mod draw;
mod explain;
mod family;
mod interner;
mod key;
mod miss;
mod numbers;
#[cfg(feature = "fossilize")]
pub(crate) mod offline;
mod pipelines;
mod plan;
#[cfg(feature = "capi")]
mod ready;
mod recipes;
mod residency;
mod retirement;
mod segments;
mod select;
mod service;
mod shaders;
mod shared;
mod slot;
mod speculation;
mod stages;
mod states;
mod statistics;
mod table;
mod throttle;
mod ticket;
mod variant;
mod warm;

pub use checks::Guest;
pub use config::Config;
pub use context::{Context, Pipeline};
pub use miss::Miss;
pub use plan::{Binding, Plan, Program};
pub use select::Select;
pub use service::PipelineCache;
pub use shaders::Shader;
use shared::Shared;
pub use speculation::Hints;
pub use states::{Interned, State};
pub use statistics::Statistics;
pub use ticket::{Requested, Ticket};
pub use warm::Progress;
