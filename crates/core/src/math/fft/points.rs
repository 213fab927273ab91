//! The memory of matrices, in a native build.
//!
//! A rotation key has hundreds of matrices of some hundred kilobytes. An allocator rounds each up to a size class, and
//! with huge pages all of that slack is resident: nearly a fifth of the key. So they are cut from one allocation.

use std::ops::{Deref, DerefMut};

use bytes::{Buf, BytesMut};

use crate::simd::LINE_BYTES;

/// Doubles that start on a cache line.
pub struct Points(BytesMut);

impl Points {
    pub fn zeroed(len: usize) -> Self {
        Self::runs(1, len).next().expect("there is one run")
    }

    /// `count` runs of `len` zeros, whose memory is freed with the last of them.
    pub fn runs(count: usize, len: usize) -> impl Iterator<Item = Self> {
        let bytes = len * size_of::<f64>();
        let mut whole = BytesMut::zeroed(count * bytes + LINE_BYTES);
        whole.advance(whole.as_ptr().addr().wrapping_neg() % LINE_BYTES);
        (0..count).map(move |_| Self(whole.split_to(bytes)))
    }
}

impl Deref for Points {
    type Target = [f64];

    #[inline(always)]
    fn deref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Points {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [f64] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
