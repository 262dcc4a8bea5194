//! Flags that choose notes, and the flags that a vault's own dimensions become.

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};

use crate::schema::{Dimension, Schema};
use crate::spelling::listed;
use crate::vault::{Filter, Paging, TagArguments};

const ANY_DIMENSION: &str = "tag";
const ID_PREFIX: &str = "dimension:";

#[derive(Args, Clone, Default)]
pub(super) struct FilterFlags {
    #[command(flatten)]
    tags: TagFlags,
    /// Only notes with this hashtag, or one below it (repeatable)
    #[arg(long, value_name = "NAME", visible_alias = "hashtag")]
    hashtags: Vec<String>,
    /// Only notes in this folder of the vault, at any depth
    #[arg(long)]
    folder: Option<String>,
    /// Only notes that meet a condition, such as "due < 2027-02-01" (repeatable)
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<String>,
}

impl From<FilterFlags> for Filter {
    fn from(FilterFlags { tags, hashtags, folder, conditions }: FilterFlags) -> Filter {
        Filter { tags: tags.0, hashtags, folder, conditions }
    }
}

#[derive(Args)]
pub(super) struct PagingFlags {
    /// List at most this many, up to 1,000
    #[arg(long, short = 'n', value_name = "COUNT")]
    limit: Option<usize>,
    /// Go on from the next_cursor of an earlier --json result
    #[arg(long)]
    cursor: Option<String>,
}

impl From<PagingFlags> for Paging {
    fn from(PagingFlags { limit, cursor }: PagingFlags) -> Paging {
        Paging { limit, cursor }
    }
}

/// `--tag NAME=VALUES`, and one flag for each dimension once [`with_dimensions`] has added them.
#[derive(Clone, Default)]
pub(super) struct TagFlags(pub TagArguments);

impl Args for TagFlags {
    fn augment_args(command: Command) -> Command {
        command.arg(
            Arg::new(ANY_DIMENSION)
                .long(ANY_DIMENSION)
                .value_name("DIMENSION=VALUES")
                .action(ArgAction::Append)
                .value_parser(assignment)
                .help("Values of a dimension. Each dimension is also a flag of its own, as in --category work"),
        )
    }

    fn augment_args_for_update(command: Command) -> Command {
        TagFlags::augment_args(command)
    }
}

impl FromArgMatches for TagFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<TagFlags, clap::Error> {
        let own = matches.ids().filter_map(|id| Some((id.as_str(), id.as_str().strip_prefix(ID_PREFIX)?)));
        let own = own.flat_map(|(id, name)| {
            matches.get_many::<String>(id).into_iter().flatten().map(move |value| (name.to_owned(), value.clone()))
        });
        let assigned = matches.get_many::<(String, String)>(ANY_DIMENSION).into_iter().flatten().cloned();
        let mut tags = indexmap::IndexMap::<String, Vec<String>>::new();
        for (name, value) in own.chain(assigned) {
            tags.entry(name).or_default().push(value);
        }
        Ok(TagFlags(tags.into_iter().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        TagFlags::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

/// Splits `NAME=VALUE` at its first `=`.
pub(super) fn assignment(typed: &str) -> Result<(String, String), &'static str> {
    let (name, value) = typed.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub(super) fn takes_dimensions(command: &Command) -> bool {
    command.get_arguments().any(|argument| argument.get_id() == ANY_DIMENSION)
}

/// A dimension that has the name of another flag gets none, and is given through `--tag`.
/// `explain` adds its help to each flag.
pub(super) fn with_dimensions(command: Command, schema: &Schema, explain: fn(Arg, &Dimension) -> Arg) -> Command {
    let is_free = |name: &str| {
        let longs = command.get_arguments().filter_map(Arg::get_long_and_visible_aliases).flatten();
        !name.starts_with('-') && !longs.chain(["help", "json", "vault"]).any(|long| long == name)
    };
    let free = schema.dimensions.iter().filter(|dimension| is_free(&dimension.name));
    let flags: Vec<Arg> = free.map(|dimension| explain(flag(dimension), dimension)).collect();
    command.args(flags)
}

fn flag(dimension: &Dimension) -> Arg {
    // Clap wants names that last as long as the program, and a command is built once.
    let id: &'static str = format!("{ID_PREFIX}{}", dimension.name).leak();
    Arg::new(id)
        .long(&id[ID_PREFIX.len()..])
        .value_name(if dimension.multiple { "VALUES" } else { "VALUE" })
        .action(ArgAction::Append)
        .help_heading("Tags")
}

pub(super) fn listing_values(flag: Arg, dimension: &Dimension) -> Arg {
    let values = dimension.values.as_ref().map_or_else(|| "Any value".into(), listed);
    flag.help(super::terminal::safe_line(&values).into_owned())
}
