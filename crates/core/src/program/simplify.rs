//! Rewrites a program's nodes before they are lowered. Nodes keep their numbers, and one that nothing reads is skipped.

use std::collections::HashMap;

use ethnum::U256;

use super::graph::{Node, Op, Program, Source};

/// Eliminates common subexpressions, and the work on elements that an open array does not have. It gives the nodes, and
/// for each one the node that its readers now read.
pub fn simplify(program: &Program, lengths: &[usize]) -> (Vec<Node>, Vec<u32>) {
    let is_open = program.has_open_input();
    let mut nodes = Vec::<Node>::with_capacity(program.nodes.len());
    let mut first = Vec::<u32>::new();
    let mut seen = HashMap::new();
    for (at, mut node) in (0..).zip(program.nodes.iter().cloned()) {
        let has = |field: u32, element: usize| lengths.get(field as usize).is_none_or(|length| element < *length);
        match &mut node.source {
            Source::Apply(op, args) => {
                args.iter_mut().for_each(|arg| *arg = first[*arg as usize]);
                if op.is_commutative() {
                    args.sort_unstable();
                }
            }
            Source::Lookup { arg, .. } => *arg = first[*arg as usize],
            Source::Present { field, index } => node.source = Source::Constant(has(*field, *index as usize).into()),
            Source::Input { field, index } => {
                let open = program.shapes[*field as usize].open();
                if open.is_some_and(|(element, _)| !has(*field, *index as usize / element.words())) {
                    node.source = Source::Constant(U256::ZERO);
                }
            }
            Source::Constant(_) | Source::Random { .. } => {}
        }
        let same = if is_open { fold(&mut node, &nodes) } else { None };
        first.push(same.unwrap_or_else(|| *seen.entry(node.clone()).or_insert(at)));
        nodes.push(node);
    }
    (nodes, first)
}

/// Applies the identities of zero, which is what an absent element is. Lowering would find them too, but digit by digit,
/// so a short array would count against the limits as the longest one does. Gives an earlier node that is equal.
fn fold(node: &mut Node, earlier: &[Node]) -> Option<u32> {
    let Source::Apply(op, args) = &node.source else { return None };
    let known = |arg: u32| if let Source::Constant(bits) = earlier[arg as usize].source { Some(bits) } else { None };
    let is_zero = |arg: u32| known(arg) == Some(U256::ZERO);
    let gives_zero = match (op, &args[..]) {
        (Op::Select, &[_, a, b]) if a == b => return Some(a),
        (Op::Select, &[condition, a, b]) => return known(condition).map(|bit| if bit == 0 { b } else { a }),
        (Op::Add | Op::Or, &[zero, other] | &[other, zero]) if is_zero(zero) => return Some(other),
        (Op::Mul | Op::And | Op::As, _) => args.iter().any(|arg| is_zero(*arg)),
        (Op::Div, &[a, b]) => is_zero(a) && known(b).is_some_and(|divisor| divisor != 0),
        _ => false,
    };
    if gives_zero {
        node.source = Source::Constant(U256::ZERO);
    }
    None
}
