//! Finds each of a program's inputs among ciphertexts.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;

use super::Program;
use crate::cipher::{Ciphertext, Form};
use crate::container::KeyId;
use crate::digits::Source;
use crate::error::{Result, error, quoted};
use crate::limits::MAX_ROTATIONS;
use crate::types::Field;

/// All that an evaluation takes besides its program.
#[derive(Debug)]
#[non_exhaustive]
pub struct Setup {
    /// Uploads and results whose fields are the inputs of the same names. A result may have other fields too.
    pub inputs: Vec<Ciphertext>,
    /// Uploads and results that are read only through `handles`.
    pub stored: Vec<Ciphertext>,
    /// For each input that is stored, the fields that make it up, in order: an index into `stored`, and a field's name.
    pub handles: BTreeMap<String, Vec<(usize, String)>>,
    /// Outputs that go into a result of their own, [`crate::Evaluation::kept`].
    pub keep: Vec<String>,
    /// Fixes the random values, which then depend only on the key, this seed and each draw's number. Without it they
    /// are fresh.
    pub seed: Option<[u8; 32]>,
    /// The key's id, which is needed only for a program that has no input.
    pub key_id: Option<KeyId>,
    /// The number of threads that the evaluation is planned for. By default, one.
    pub threads: NonZeroUsize,
    /// A program that takes more rotations is refused. By default, and at most, [`MAX_ROTATIONS`].
    pub max_rotations: usize,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            inputs: Vec::new(),
            stored: Vec::new(),
            handles: BTreeMap::new(),
            keep: Vec::new(),
            seed: None,
            key_id: None,
            threads: NonZeroUsize::MIN,
            max_rotations: MAX_ROTATIONS,
        }
    }
}

/// Where an input's elements are. An input may be joined from several fields, so for each of them this has the index of
/// its first element within the input, and its location.
pub type Spans = Vec<(u32, Source)>;

/// Locates each field of one ciphertext.
pub(super) fn sources(input: u32, form: Form, fields: &[Field]) -> impl Iterator<Item = Spans> {
    fields.iter().scan(0, move |next, field| {
        let start = std::mem::replace(next, *next + (field.ty().elements() * form.stride(field.ty().scalar())) as u32);
        Some(vec![(0, Source { input, form, start })])
    })
}

impl Program {
    /// Finds each input exactly once. Ciphertexts are numbered through `inputs` and then `stored`.
    pub(super) fn bind(&self, Setup { inputs, stored, handles, .. }: &Setup) -> Result<Vec<Spans>> {
        // Two copies of one ciphertext have the same noise, so lowering must see them as one.
        let mut firsts = HashMap::new();
        let mut located = (0..).zip(inputs.iter().chain(stored)).map(|(at, input)| {
            let first = *firsts.entry((input.form(), input.payload())).or_insert(at);
            input.fields().iter().zip(sources(first, input.form(), input.fields())).collect::<Vec<_>>()
        });
        let wanted = |name: &str| self.inputs.iter().find(|wanted| wanted.name() == name);
        let twice = || error!(InvalidValue, "two inputs hold it; pass each field once");

        let mut found = HashMap::new();
        for (input, fields) in inputs.iter().zip(&mut located) {
            for (field, spans) in fields {
                let fault = match wanted(field.name()).map(Field::ty) {
                    None if input.form() == Form::Result => continue,
                    None => error!(InvalidValue, "the program has no such input; encrypt only its inputs"),
                    Some(ty) if ty != field.ty() => {
                        let held = field.ty();
                        error!(InvalidValue, "the program takes {ty}, but the input holds {held}; encrypt it as {ty}")
                    }
                    Some(_) if found.insert(field.name(), spans).is_none() => continue,
                    Some(_) => twice(),
                };
                return Err(field.blame(fault));
            }
        }
        let stored: Vec<_> = located.collect();
        for (name, pieces) in handles {
            let unknown = || error!(InvalidValue, "the program has no input {}; pass only its inputs", quoted(name));
            let field = wanted(name).ok_or_else(|| unknown().with_field(name))?;
            let spans = join(field, pieces, &stored).map_err(|fault| field.blame(fault))?;
            if found.insert(name, spans).is_some() {
                return Err(field.blame(twice()));
            }
        }
        let spans = |field: &Field| {
            let missing = || field.blame(error!(InvalidValue, "no input holds it; encrypt it as {}", field.ty()));
            found.remove(field.name()).ok_or_else(missing)
        };
        self.inputs.iter().map(spans).collect()
    }
}

fn join(input: &Field, pieces: &[(usize, String)], stored: &[Vec<(&Field, Spans)>]) -> Result<Spans> {
    let ty = input.ty();
    let mut joined = Spans::new();
    let mut count = 0usize;
    for (at, name) in pieces {
        let found = stored.get(*at).and_then(|fields| fields.iter().find(|(field, _)| field.name() == name));
        let absent = || error!(NotFound, "the stored value has no field {}; check the handle", quoted(name));
        let (field, spans) = found.ok_or_else(absent)?;
        let held = field.ty();
        if held.scalar() != ty.scalar() || (ty.length().is_none() && held != ty) {
            return Err(error!(InvalidValue, "the program takes {ty}, but a handle holds {held}; change its type"));
        }
        joined.push((count as u32, spans[0].1));
        count = count.saturating_add(held.elements());
    }
    if count != ty.elements() {
        return Err(error!(InvalidValue, "the program takes {ty}, but the handles hold {count} values; pass as many"));
    }
    Ok(joined)
}
