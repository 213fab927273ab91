//! The first stage of a bootstrap: the key switch to the short key that drives its rotation.

use crate::lattice::{GlweSwitchKey, KeySwitchKey, Lwe};
use crate::math::fft::Workspace;
use crate::math::gadget::Gadget;

pub enum KeySwitch {
    /// To a binary key.
    Lwe(KeySwitchKey),
    /// To a block key.
    Glwe(GlweSwitchKey),
}

impl KeySwitch {
    pub fn switch(&self, inputs: &[Lwe<u32>], workspace: &mut Workspace) -> Vec<Lwe<u32>> {
        match self {
            Self::Lwe(key) => key.switch(inputs),
            Self::Glwe(key) => inputs.iter().map(|input| key.switch(input, workspace)).collect(),
        }
    }

    pub fn gadget(&self) -> Gadget {
        match self {
            Self::Lwe(key) => key.gadget(),
            Self::Glwe(key) => key.gadget(),
        }
    }
}
