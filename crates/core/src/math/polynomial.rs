//! Polynomials modulo X^N + 1, as slices of their coefficients.

use super::torus::Torus;

/// Sets `out[j]` to `f((X^power · poly)[j], poly[j])`, for `power` below 2N.
#[inline(always)]
pub fn zip_rotated<W: Torus, T>(poly: &[W], power: usize, out: &mut [T], f: impl Fn(W, W) -> T) {
    let degree = poly.len();
    assert_eq!(out.len(), degree, "both polynomials have one degree");
    let shift = power & (degree - 1);
    let (straight, wrapped) = poly.split_at(degree - shift);
    let (out_low, out_high) = out.split_at_mut(shift);
    let (low, high) = poly.split_at(shift);
    if power < degree {
        zip(out_low, wrapped, low, |moved, own| f(moved.negated(), own));
        zip(out_high, straight, high, &f);
    } else {
        zip(out_low, wrapped, low, &f);
        zip(out_high, straight, high, |moved, own| f(moved.negated(), own));
    }
}

#[inline(always)]
fn zip<W: Copy, T>(out: &mut [T], a: &[W], b: &[W], f: impl Fn(W, W) -> T) {
    for ((out, a), b) in out.iter_mut().zip(a).zip(b) {
        *out = f(*a, *b);
    }
}

/// Sets `out` to `poly(X^exponent)`, for an odd exponent. `signed` applies the sign of a coefficient that wraps round.
pub fn substitute<T: Copy>(poly: &[T], exponent: usize, out: &mut [T], signed: impl Fn(T, i32) -> T) {
    let degree = poly.len();
    assert_eq!(out.len(), degree, "both polynomials have one degree");
    for (at, coefficient) in poly.iter().enumerate() {
        let power = at * exponent;
        out[power & (degree - 1)] = signed(*coefficient, 1 - 2 * i32::from(power & degree != 0));
    }
}

/// Adds `factor · terms` to `sums`, word by word.
#[inline(always)]
pub fn add_scaled<W: Torus>(sums: &mut [W], terms: &[W], factor: i32) {
    assert_eq!(sums.len(), terms.len(), "both operands have one length");
    for (sum, term) in sums.iter_mut().zip(terms) {
        *sum = sum.plus(term.times(factor));
    }
}

/// The product by its definition: the oracle for the transform.
#[cfg(test)]
pub fn schoolbook<W: Torus>(small: &[i32], poly: &[W]) -> Vec<W> {
    let degree = poly.len();
    assert_eq!(small.len(), degree);
    let mut product = vec![W::ZERO; degree];
    for (i, factor) in small.iter().enumerate() {
        add_scaled(&mut product[i..], &poly[..degree - i], *factor);
        add_scaled(&mut product[..i], &poly[degree - i..], factor.wrapping_neg());
    }
    product
}
