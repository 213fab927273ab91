//! The programs that the operator has registered.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use fheather_core::limits::MAX_PROGRAM_BYTES;
use fheather_core::{Code, Error, Field, Mode, Result};
use fheather_io::files::{self, blame};
use fheather_io::json;

pub struct Registered {
    pub file: Vec<u8>,
    pub inputs: Vec<Field>,
    pub outputs: Vec<Field>,
}

#[derive(Default)]
pub struct Registry(HashMap<String, Registered>);

impl Registry {
    /// Reads each `NAME.json` in a folder, and refuses one that could never run.
    pub fn read(folder: &Path, max_rotations: usize) -> Result<Self> {
        let mut programs = HashMap::new();
        for entry in fs::read_dir(folder).map_err(files::failure("read", folder))? {
            let path = entry.map_err(files::failure("read", folder))?.path();
            let name = path.file_stem().and_then(|name| name.to_str()).filter(|name| !name.starts_with('.'));
            let is_json = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
            if let Some(name) = name.filter(|_| is_json) {
                let file = files::read(&path, MAX_PROGRAM_BYTES)?;
                let program = json::program(&file).map_err(blame(path.display()))?;
                program.cost_within(Mode::Seeded, max_rotations).map_err(blame(path.display()))?;
                let inputs = program.inputs().to_vec();
                let outputs = program.outputs().to_vec();
                programs.insert(name.to_owned(), Registered { file, inputs, outputs });
            }
        }
        if programs.is_empty() {
            let message = format!("{}: it holds no NAME.json; save each program file there", folder.display());
            return Err(Error::new(Code::NotFound, message));
        }
        Ok(Self(programs))
    }

    pub fn get(&self, name: &str) -> Result<&Registered> {
        let absent = || Error::new(Code::NotFound, "no program is registered under that name; ask the operator");
        self.0.get(name).ok_or_else(absent)
    }
}
