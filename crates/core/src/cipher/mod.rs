//! The ways in which values travel, each with the client's half beside the server's.

pub mod aes;
mod ciphertext;
mod client;
pub mod lwr;
mod pieces;
pub mod public;
pub mod result;
pub mod seeded;

pub use ciphertext::{Ciphertext, Form, Mode};
pub use public::PublicKey;
