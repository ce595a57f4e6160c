//! Plan approval, phase transitions and retrospectives.

pub(crate) mod approval;
pub(crate) mod phase_transition;
pub(crate) mod retro;
