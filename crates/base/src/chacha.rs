//! ChaCha's keystream, as in RFC 8439 but with any number of rounds.
//!
//! It is the `chacha20` crate's wherever that has vector code. In WebAssembly it has none, and took half the time of
//! making a key, so there four blocks are computed side by side.

/// Overwrites `out` with the stream of `key` and `nonce`, from block number `first` on.
#[cfg(not(target_feature = "simd128"))]
pub fn keystream(rounds: usize, key: &[u8; 32], nonce: &[u8; 12], first: u32, out: &mut [u8]) {
    use chacha20::cipher::{KeyIvInit, StreamCipher, StreamCipherSeek};
    fn write(mut cipher: impl StreamCipher + StreamCipherSeek, first: u32, out: &mut [u8]) {
        cipher.seek(u64::from(first) * BLOCK_BYTES as u64);
        cipher.write_keystream(out);
    }
    match rounds {
        12 => write(chacha20::ChaCha12::new(key.into(), nonce.into()), first, out),
        20 => write(chacha20::ChaCha20::new(key.into(), nonce.into()), first, out),
        _ => unreachable!("masks take 12 rounds, and secrets 20"),
    }
}

#[cfg(target_feature = "simd128")]
pub fn keystream(rounds: usize, key: &[u8; 32], nonce: &[u8; 12], first: u32, out: &mut [u8]) {
    let simd = fearless_simd::Level::new().as_wasm_simd128().expect("it was compiled in");
    four_wide::keystream(simd, rounds, key, nonce, first, out);
}

pub const BLOCK_BYTES: usize = 64;

#[cfg(any(test, target_feature = "simd128"))]
mod four_wide {
    use fearless_simd::prelude::*;
    use fearless_simd::{u8x16, u32x4};
    use zeroize::Zeroizing;

    /// A block of the stream is the sixteen words of the state.
    const BLOCK_BYTES: usize = size_of::<[u32; 16]>();

    #[inline(always)]
    fn rotate<S: Simd, const BITS: u32>(x: u32x4<S>) -> u32x4<S> {
        if BITS != 8 && BITS != 16 {
            return x << BITS | x >> (32 - BITS);
        }
        let places = match BITS {
            8 => [3, 0, 1, 2, 7, 4, 5, 6, 11, 8, 9, 10, 15, 12, 13, 14],
            _ => [2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13],
        };
        x.swizzle_dyn_within_blocks(u8x16::from_slice(x.simd, &places))
    }

    #[inline(always)]
    fn quarter_round<S: Simd>(x: &mut [u32x4<S>; 16], [a, b, c, d]: [usize; 4]) {
        x[a] += x[b];
        x[d] = rotate::<S, 16>(x[d] ^ x[a]);
        x[c] += x[d];
        x[b] = rotate::<S, 12>(x[b] ^ x[c]);
        x[a] += x[b];
        x[d] = rotate::<S, 8>(x[d] ^ x[a]);
        x[c] += x[d];
        x[b] = rotate::<S, 7>(x[b] ^ x[c]);
    }

    /// Adds the starting state to four of the words, and writes them to each of the four blocks. A loop here would stay
    /// rolled in a build for size, and the state would then leave the registers.
    #[inline(always)]
    fn store_quarter<S: Simd, const QUARTER: usize>(
        x: &[u32x4<S>; 16],
        start: &[u32x4<S>; 16],
        out: &mut [u8; 4 * BLOCK_BYTES],
    ) {
        let at = 4 * QUARTER;
        let (low_ac, high_ac) = (x[at] + start[at]).interleave(x[at + 2] + start[at + 2]);
        let (low_bd, high_bd) = (x[at + 1] + start[at + 1]).interleave(x[at + 3] + start[at + 3]);
        let ((zero, one), (two, three)) = (low_ac.interleave(low_bd), high_ac.interleave(high_bd));
        zero.to_bytes().store_slice(&mut out[4 * at..][..16]);
        one.to_bytes().store_slice(&mut out[BLOCK_BYTES + 4 * at..][..16]);
        two.to_bytes().store_slice(&mut out[2 * BLOCK_BYTES + 4 * at..][..16]);
        three.to_bytes().store_slice(&mut out[3 * BLOCK_BYTES + 4 * at..][..16]);
    }

    /// Lane j of vector i is word i of block j.
    pub fn keystream<S: Simd>(simd: S, rounds: usize, key: &[u8; 32], nonce: &[u8; 12], first: u32, out: &mut [u8]) {
        let mut words = Zeroizing::new([0u32; 16]);
        let bytes = [b"expand 32-byte k", &key[..], &[0; 4], nonce].into_iter().flat_map(|part| part.as_chunks().0);
        words.iter_mut().zip(bytes).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
        let mut last = Zeroizing::new([0; 4 * BLOCK_BYTES]);
        let mut start = words.map(|word| u32x4::splat(simd, word));
        start[12] = u32x4::from_slice(simd, &[0, 1, 2, 3]) + first;
        for out in out.chunks_mut(4 * BLOCK_BYTES) {
            let mut x = start;
            for _ in 0..rounds / 2 {
                quarter_round(&mut x, [0, 4, 8, 12]);
                quarter_round(&mut x, [1, 5, 9, 13]);
                quarter_round(&mut x, [2, 6, 10, 14]);
                quarter_round(&mut x, [3, 7, 11, 15]);
                quarter_round(&mut x, [0, 5, 10, 15]);
                quarter_round(&mut x, [1, 6, 11, 12]);
                quarter_round(&mut x, [2, 7, 8, 13]);
                quarter_round(&mut x, [3, 4, 9, 14]);
            }
            let len = out.len();
            let whole = out.first_chunk_mut();
            let target: &mut [u8; 4 * BLOCK_BYTES] = whole.unwrap_or(&mut last);
            store_quarter::<S, 0>(&x, &start, target);
            store_quarter::<S, 1>(&x, &start, target);
            store_quarter::<S, 2>(&x, &start, target);
            store_quarter::<S, 3>(&x, &start, target);
            start[12] += 4;
            if len < last.len() {
                out.copy_from_slice(&last[..len]);
            }
        }
    }
}

#[test]
fn four_blocks_side_by_side_give_the_stream_of_the_library() {
    let (key, nonce) = (std::array::from_fn(|at| at as u8 * 7), std::array::from_fn(|at| 200 + at as u8));
    for (rounds, first, len) in [(12, 0, 1), (20, 3, 255), (12, 1 << 31, 256), (20, 0, 257), (12, 5, 4000)] {
        let (mut ours, mut theirs) = (vec![1; len], vec![2; len]);
        four_wide::keystream(fearless_simd::Fallback::new(), rounds, &key, &nonce, first, &mut ours);
        keystream(rounds, &key, &nonce, first, &mut theirs);
        assert_eq!(ours, theirs);
    }
}
