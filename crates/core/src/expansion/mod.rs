//! Packed rotation keys: a client sends a few ciphertexts in a wider ring, and a server expands them to the thousands of
//! GGSW ciphertexts of a rotation key.
//!
//! The client sends three keys once (`keys`), and then one *pack* for every 1,024 values, where a value is a GGSW
//! ciphertext's bit times one of its rows' weights. The server derives the keys of ten automorphisms (`expander`),
//! splits each pack into its values, and makes each row from one value (`packed`). `params/wide.rs` has the parameters.

mod expander;
mod keys;
mod packed;
mod product;
mod units;
mod wide;

pub use expander::Expander;
pub use keys::{KEYS_BYTES, PACK_BYTES, pack_count, wide_key, write_keys, write_pack};
pub use packed::PackedKey;
