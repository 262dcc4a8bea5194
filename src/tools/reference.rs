//! The tool reference in the docs, generated from the table so that it cannot drift.

use std::fmt::Write;

use super::parameter::Type;
use super::{Effect, table};
use crate::schema::Schema;
use crate::vault::Access;

pub fn reference() -> String {
    let mut page = String::from(
        "# Tool reference\n\n<!-- Generated from src/tools/table.rs by `NOTEFOLD_BLESS=1 cargo test reference`. -->\n\n\
         The tools as a client lists them with the default vocabulary. [Using the tools](using-the-tools.md) has their results,\n\
         refusals and limits. `serve --tools core` offers only those marked core.\n",
    );
    for tool in &table::TOOLS {
        let effect = match tool.effect {
            Effect::Reads => "Reads",
            Effect::Adds | Effect::Changes => "Writes",
        };
        let _ = write!(
            page,
            "\n## {}\n\n{}\n\n{effect}{}.\n",
            tool.name,
            tool.description,
            if tool.is_core { "; core" } else { "" }
        );
        let parameters = (tool.parameters)(Schema::built_in(), &Access::default());
        if !parameters.is_empty() {
            page += "\n| Argument | Type | Required | Notes |\n|---|---|---|---|\n";
        }
        for parameter in parameters {
            let kind = match parameter.kind {
                Type::Choice(choices) => {
                    choices.iter().map(|choice| format!("`{choice}`")).collect::<Vec<_>>().join(", ")
                }
                _ => parameter.type_name().into(),
            };
            let required = if parameter.is_listed_as_required() { "yes" } else { "" };
            let _ = writeln!(
                page,
                "| `{}` | {kind} | {required} | {} |",
                parameter.name,
                parameter.description.replace('<', "\\<")
            );
        }
    }
    page
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_reference_in_the_docs_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/tools.md");
        if std::env::var_os("NOTEFOLD_BLESS").is_some() {
            std::fs::write(path, super::reference()).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == super::reference(),
            "run `NOTEFOLD_BLESS=1 cargo test reference`"
        );
    }
}
