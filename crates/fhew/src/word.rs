//! Residues modulo a prime, in 32 or 64 bits. Nothing here checks for overflow, so that loops over it vectorise.

use zeroize::DefaultIsZeroes;

/// Runs `work` with the widest vectors that the processor has. Mark the closure `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

/// A machine word, with the number-theoretic transform of its width.
pub(crate) trait Word: DefaultIsZeroes + Ord + Into<u64> + Send + Sync {
    /// A word of twice the width, which holds a sum of products.
    type Wide: Copy + Default;
    type Plan: Send + Sync;
    const BITS: u32;

    fn low(value: u64) -> Self;
    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    /// `(self >> shift) & mask`.
    fn field(self, shift: u32, mask: Self) -> Self;
    fn multiply_add(self, other: Self, sum: Self::Wide) -> Self::Wide;
    /// Montgomery's reduction: `sum / R` modulo the prime, for R = 2^BITS and a sum below R times the prime.
    fn reduce(sum: Self::Wide, modulus: Modulus<Self>) -> Self;
    fn plan(degree: usize, prime: Self) -> Option<Self::Plan>;
    fn forward(plan: &Self::Plan, polynomial: &mut [Self]);
    /// The inverse of `forward`, except that the result is multiplied by the degree.
    fn backward(plan: &Self::Plan, polynomial: &mut [Self]);
}

macro_rules! word {
    ($word:ty, $wide:ty, $plan:ty) => {
        impl Word for $word {
            type Wide = $wide;
            type Plan = $plan;
            const BITS: u32 = <$word>::BITS;

            #[inline(always)]
            fn low(value: u64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn field(self, shift: u32, mask: Self) -> Self {
                self.wrapping_shr(shift) & mask
            }
            #[inline(always)]
            fn multiply_add(self, other: Self, sum: $wide) -> $wide {
                sum.wrapping_add(<$wide>::from(self).wrapping_mul(other.into()))
            }
            #[inline(always)]
            fn reduce(sum: $wide, modulus: Modulus<Self>) -> Self {
                let multiple = (sum as Self).wrapping_mul(modulus.negated_inverse);
                modulus.fold((multiple.multiply_add(modulus.prime, sum) >> Self::BITS) as Self)
            }
            fn plan(degree: usize, prime: Self) -> Option<$plan> {
                <$plan>::try_new(degree, prime)
            }
            fn forward(plan: &$plan, polynomial: &mut [Self]) {
                plan.fwd(polynomial);
            }
            fn backward(plan: &$plan, polynomial: &mut [Self]) {
                plan.inv(polynomial);
            }
        }
    };
}
word!(u32, u64, tfhe_ntt::prime32::Plan);
word!(u64, u128, tfhe_ntt::prime64::Plan);

/// An odd prime, and arithmetic on residues below it.
#[derive(Clone, Copy)]
pub(crate) struct Modulus<W> {
    pub prime: W,
    /// −1/prime modulo R.
    negated_inverse: W,
}

impl<W: Word> Modulus<W> {
    pub fn new(prime: u64) -> Self {
        // Newton's iteration for the inverse modulo 2^64. Each step doubles the number of correct bits.
        let inverse = (0..6).fold(1u64, |x, _| x.wrapping_mul(2u64.wrapping_sub(prime.wrapping_mul(x))));
        Self { prime: W::low(prime), negated_inverse: W::low(inverse.wrapping_neg()) }
    }

    /// The residue of a value below twice the prime.
    #[inline(always)]
    pub fn fold(self, value: W) -> W {
        value.min(value.minus(self.prime))
    }

    #[inline(always)]
    pub fn add(self, a: W, b: W) -> W {
        self.fold(a.plus(b))
    }

    #[inline(always)]
    pub fn subtract(self, a: W, b: W) -> W {
        self.fold(a.plus(self.prime).minus(b))
    }

    #[inline(always)]
    pub fn negate(self, a: W) -> W {
        self.subtract(W::default(), a)
    }

    /// The residue of a signed value whose magnitude is below the prime.
    #[inline(always)]
    pub fn signed(self, value: i32) -> W {
        self.fold(W::low(i64::from(value) as u64).plus(self.prime))
    }

    /// The Montgomery product, `a * b / R`.
    #[inline(always)]
    pub fn multiply(self, a: W, b: W) -> W {
        W::reduce(a.multiply_add(b, W::Wide::default()), self)
    }

    /// The Montgomery form `value * R`, with which [`multiply`](Self::multiply) multiplies by `value`. It divides,
    /// which is not constant-time, so it is for public values only.
    pub fn factor(self, value: u64) -> W {
        W::low(((u128::from(value) << W::BITS) % u128::from(self.prime.into())) as u64)
    }
}
