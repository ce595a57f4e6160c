//! The word classes that several of the parser's rules share. Every `is_` predicate takes a
//! lower-case word without apostrophes.

mod actions;
mod foreign;
mod grammar;
mod nouns;

pub(super) use actions::*;
pub(super) use foreign::*;
pub(super) use grammar::*;
pub(super) use nouns::*;
