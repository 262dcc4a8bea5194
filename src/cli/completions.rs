//! `notefold completions`.

use clap::builder::PossibleValuesParser;
use clap::{Arg, Args};
use clap_complete::Shell;

use super::context::Context;
use super::terminal;
use crate::error::Result;
use crate::schema::Dimension;

#[derive(Args)]
pub(super) struct Completions {
    /// The shell to print a script for
    shell: Shell,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut grammar = super::grammar(&super::vocabulary(context), offering_values);
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut grammar, "notefold", &mut script);
        terminal::print_document(&String::from_utf8_lossy(&script))
    }
}

/// A shell runs the script, and a vault can come from anyone, so only plain words go into it.
fn offering_values(flag: Arg, dimension: &Dimension) -> Arg {
    let is_plain = |value: &&str| value.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    let values: Vec<&'static str> =
        dimension.vocabulary().filter(is_plain).map(|value| &*value.to_owned().leak()).collect();
    let flag = flag.help(format!("The note's {}", dimension.name));
    if values.is_empty() { flag } else { flag.value_parser(PossibleValuesParser::new(values)) }
}
