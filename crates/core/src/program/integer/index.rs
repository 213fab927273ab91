//! `at`: reads an array at an encrypted index. Short arrays use a tree of `select` operations, which takes a bootstrap
//! for each digit of each element. Long ones circuit-bootstrap the index's bits, and use a tree of CMux gates. A
//! long array of constants is a table, and is read as one.

use super::Integers;
use crate::digits::{Builder, Digit, known_bit};

/// The time of a circuit bootstrap and of a CMux, in bootstraps.
const SELECTOR_COST: f64 = 1.5;
const CMUX_COST: f64 = 0.004;

/// Circuit bootstraps need another large key part, so they are used only if they are this many times as fast.
const WORTHWHILE: f64 = 2.0;

impl Integers {
    /// An index past the end gives 0. `as_table` reads the elements, padded with zeros, at an index of fewer digits.
    pub fn at(
        &mut self,
        index: &[Digit],
        elements: &[Vec<Digit>],
        as_table: impl FnOnce(&mut Builder, &[Digit]) -> Vec<Digit>,
    ) -> Vec<Digit> {
        let width = (elements.len().next_power_of_two().ilog2() as usize).min(2 * index.len());
        let mut above = index[width.div_ceil(2)..].to_vec();
        if width % 2 == 1 {
            above.push(self.builder.lookup(&index[width / 2], |digit| digit >> 1));
        }
        let is_past = self.any(above);

        // `places` lists the elements that are still possible given the index's public bits, and `bits` the encrypted
        // bits that choose among them.
        let mut places = vec![0];
        let mut bits = Vec::new();
        for bit in 0..width {
            match known_bit(&index[bit / 2], bit % 2) {
                Some(known) => places.iter_mut().for_each(|place| *place |= (known as usize) << bit),
                None => {
                    places.extend(places.clone().iter().map(|place| place | 1 << bit));
                    bits.push(bit);
                }
            }
        }
        let candidates: Vec<&[Digit]> =
            places.iter().map_while(|place| elements.get(*place)).map(Vec::as_slice).collect();
        let zero = vec![Digit::ZERO; elements[0].len()];
        if is_past.value() == Some(1) || candidates.is_empty() {
            return zero;
        }

        let used =
            (0..zero.len()).filter(|place| candidates.iter().any(|digits| digits[*place].high() > 0)).count() as f64;
        let count = candidates.len() as f64;
        let checks = f64::from(is_past.span() - 1);
        let by_choices = used * (count - 1.0 + checks) + bits.len() as f64 / 2.0;
        let by_selectors = SELECTOR_COST * (bits.len() as f64 + checks) + used * (1.0 + CMUX_COST * count);
        if by_choices > WORTHWHILE * by_selectors {
            if elements.iter().flatten().all(|digit| digit.value().is_some()) {
                // One more bit stands for all the digits that no element's index has.
                let (own, above) = index.split_at(width.div_ceil(2));
                let is_far_past = self.any(above.to_vec());
                return as_table(&mut self.builder, &[own, &[is_far_past]].concat());
            }
            let mut selectors: Vec<Digit> =
                bits.iter().map(|bit| self.builder.selector_of_digit(&index[bit / 2], bit % 2)).collect();
            if is_past.value().is_none() {
                selectors.push(self.builder.selector_of_digit(&is_past, 0));
            }
            let leaves = |place: usize| candidates.iter().map(|digits| &digits[place]).collect::<Vec<_>>();
            return (0..zero.len()).map(|place| self.builder.choose(&selectors, &leaves(place))).collect();
        }

        let mut level: Vec<Vec<Digit>> = candidates.into_iter().map(<[Digit]>::to_vec).collect();
        for bit in bits {
            let is_set = self.builder.lookup(&index[bit / 2], |digit| digit >> (bit % 2) & 1);
            level = level.chunks(2).map(|pair| self.select(&is_set, pair.get(1).unwrap_or(&zero), &pair[0])).collect();
        }
        self.select(&is_past, &zero, &level[0])
    }
}
