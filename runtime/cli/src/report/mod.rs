//! Where a file's cycles go: as a model, as text, as a graph and as a web page.

pub mod dot;
mod pack;
pub mod page;
pub mod proposals;
pub mod text;
pub mod timing;
