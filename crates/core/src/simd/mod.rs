//! Run-time choice of instruction set, and the lane helpers that the kernels are written with.
//!
//! A kernel is an `#[inline(always)]` function, generic over [`Simd`]; [`dispatch!`] compiles it once for each back
//! end and runs the chosen one.

mod aligned;
mod complex;

use std::sync::OnceLock;

pub use aligned::{Aligned, LINE_BYTES};
pub use complex::{Complex, Lanes, lane_count, shuffle, unshuffle};
pub use fearless_simd::Simd;

use crate::error::{Result, error, quoted};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub enum Backend {
    #[cfg(not(target_feature = "simd128"))]
    Portable(fearless_simd::Fallback),
    #[cfg(target_feature = "simd128")]
    Simd128(fearless_simd::WasmSimd128),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
}

/// Evaluates `$kernel` with the back end's instructions enabled and its token bound to `$simd`.
macro_rules! dispatch {
    ($backend:expr, $simd:ident => $kernel:expr) => {{
        use $crate::simd::{Backend, Simd};
        match $backend {
            #[cfg(not(target_feature = "simd128"))]
            Backend::Portable($simd) => $simd.vectorize(
                #[inline(always)]
                || $kernel,
            ),
            #[cfg(target_feature = "simd128")]
            Backend::Simd128($simd) => $simd.vectorize(
                #[inline(always)]
                || $kernel,
            ),
            #[cfg(target_arch = "x86_64")]
            Backend::Avx2($simd) => $simd.vectorize(
                #[inline(always)]
                || $kernel,
            ),
            #[cfg(target_arch = "x86_64")]
            Backend::Avx512($simd) => $simd.vectorize(
                #[inline(always)]
                || $kernel,
            ),
            #[cfg(target_arch = "aarch64")]
            Backend::Neon($simd) => $simd.vectorize(
                #[inline(always)]
                || $kernel,
            ),
        }
    }};
}
pub(crate) use dispatch;

impl Backend {
    /// Every back end that runs here, slowest first.
    pub fn available() -> Vec<Self> {
        let level = fearless_simd::Level::new();
        let candidates = [
            #[cfg(not(target_feature = "simd128"))]
            Some(Self::Portable(fearless_simd::Fallback::new())),
            #[cfg(target_feature = "simd128")]
            level.as_wasm_simd128().map(Self::Simd128),
            #[cfg(target_arch = "x86_64")]
            level.as_avx2().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            level.as_avx512().map(Self::Avx512),
            #[cfg(target_arch = "aarch64")]
            level.as_neon().map(Self::Neon),
        ];
        candidates.into_iter().flatten().collect()
    }

    /// The one that `FHEATHER_SIMD` names, or else the fastest.
    pub fn chosen() -> Result<Self> {
        static CHOSEN: OnceLock<Result<Backend>> = OnceLock::new();
        CHOSEN.get_or_init(|| Self::named(&std::env::var("FHEATHER_SIMD").unwrap_or_default())).clone()
    }

    fn named(name: &str) -> Result<Self> {
        let available = Self::available();
        available.iter().rfind(|backend| name.is_empty() || backend.name() == name).copied().ok_or_else(|| {
            let names: Vec<&str> = available.iter().map(|backend| backend.name()).collect();
            let (name, names) = (quoted(name), names.join(", "));
            error!(UnsupportedRuntime, "FHEATHER_SIMD is {name}, but this processor runs {names}; unset it or pick one")
        })
    }

    /// Refuses a back end that has no fused multiply-add, and so rounds its products differently from the others.
    pub fn check_reproducible(self) -> Result<()> {
        match self.name() {
            name @ ("portable" | "simd128") => Err(error!(
                UnsupportedRuntime,
                "{name} code cannot give reproducible bytes; use the native server or command with AVX2, AVX-512 or NEON"
            )),
            _ => Ok(()),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            #[cfg(not(target_feature = "simd128"))]
            Self::Portable(_) => "portable",
            #[cfg(target_feature = "simd128")]
            Self::Simd128(_) => "simd128",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
        }
    }
}

/// Asks for the cache line that holds `data[0]`. A hint, and nothing where there is no such instruction.
#[inline(always)]
pub fn prefetch<S: Simd>(simd: S, data: &[f64]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        fearless_simd::kernel!(
            #[inline(always)]
            fn hint(avx2: Avx2, data: &[f64]) {
                use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
                _mm_prefetch::<_MM_HINT_T1>(data.as_ptr().cast());
            }
        );
        hint(avx2, data);
    }
    let _ = (simd, data);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Code;

    #[test]
    fn a_back_end_can_be_forced_by_name() {
        for backend in Backend::available() {
            assert_eq!(Backend::named(backend.name()).unwrap().name(), backend.name());
        }
        assert_eq!(Backend::named("").unwrap().name(), Backend::available().pop().unwrap().name());
        assert_eq!(Backend::named("mmx").unwrap_err().code(), Code::UnsupportedRuntime);
    }
}
