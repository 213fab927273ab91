//! What schemes with large keys ask of the machine: its free memory, and its threads.

mod memory;
mod parallel;

pub use memory::check_memory;
pub use parallel::fill;
