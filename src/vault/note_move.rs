//! Moves a note, and rewrites each link that would otherwise break or come to mean another note.

use foldhash::HashMap;

use super::locate::By;
use super::place::numbered;
use super::plan::{Effect, Plan};
use super::steps::{Retarget, Step};
use super::{Client, NoteView, State, WriteOptions};
use crate::catalog::{Entry, Relocation, Resolution, Resolver, Way};
use crate::error::{Result, refuse};
use crate::note::{Audience, Link, LinkStyle, Note};
use crate::path::{VaultPath, file_stem_for, without_note_extension};
use crate::spelling::{quoted, same};

impl Client {
    /// `to` is a path that ends in `.md`, or a folder.
    pub fn move_note(&self, id: &str, to: &str, options: &WriteOptions) -> Result<NoteView> {
        let typed = VaultPath::parse(to)?;
        let mut written = self.write(options, |state| {
            let (entry, original) = self.original(state, id, By::IdOrPath, options)?;
            let to = if typed.is_note() { typed.clone() } else { typed.join(entry.path.name()) };
            let mut plan = Plan { subject: original.subject(), ..Plan::default() };
            if to == entry.path {
                return Ok((plan, (original.id, 0)));
            }
            let to = self.checked_place(state, &to)?;
            self.check_free(state, &entry.path, &to)?;
            let relocation = Relocation { entry: &entry, to: &to, title: entry.meta.title() };
            let count = self.add_relocation(state, &relocation, Some(&original.bytes), &mut plan)?;
            Ok((plan, (original.id, count)))
        })?;
        let (view, _) = self.written_note(&mut written)?;
        let (old_id, count) = written.findings;
        if !options.dry_run {
            self.shown.lock().renamed(&old_id, &view.id);
        }
        Ok(NoteView { links_updated: Some(count), ..view })
    }

    fn is_free_for(&self, state: &State, from: &VaultPath, to: &VaultPath) -> bool {
        state.catalog.occupant(to) == Some(from) || !self.is_taken(state, to)
    }

    pub(super) fn check_free(&self, state: &State, from: &VaultPath, to: &VaultPath) -> Result<()> {
        if !self.is_free_for(state, from, to) {
            refuse!(
                Conflict,
                "The name {} is taken, and a note is never put over another file. Choose another.",
                quoted(to.as_str())
            );
        }
        Ok(())
    }

    /// Adds to a plan that sets a new title: the file's new name if it had the old title's, and the links to both.
    /// Where that is not allowed, the title alone changes. Gives the number of links if anything was added.
    pub(super) fn follow_title(&self, state: &State, entry: &Entry, title: &str, plan: &mut Plan) -> Option<usize> {
        let (path, old_stem) = (&entry.path, file_stem_for(entry.title()));
        let unnumbered = path
            .stem()
            .rsplit_once(' ')
            .filter(|(_, number)| number.parse::<u8>().is_ok())
            .map_or(path.stem(), |(stem, _)| stem);
        let had_title =
            same(path.stem(), entry.title()) || [path.stem(), unnumbered].iter().any(|stem| same(stem, &old_stem));
        let renamed = path.folder().join(&format!("{}{}", file_stem_for(title), path.extension()));
        let renamed = self.checked_place(state, &renamed).ok().filter(|_| had_title);
        let renamed = renamed.and_then(|renamed| numbered(&renamed).find(|to| self.is_free_for(state, path, to)));
        let Some(Effect::Put(bytes)) = plan.writes.first().map(|write| &write.effect) else { return None };
        let bytes = bytes.clone();
        let count = renamed.iter().chain([path]).find_map(|to| {
            let count = self.add_relocation(state, &Relocation { entry, to, title: Some(title) }, Some(&bytes), plan);
            let count = count.ok().filter(|_| self.rehearse(state, plan, false).is_ok());
            plan.steps.retain(|_| count.is_some());
            count
        });
        count.filter(|&count| count > 0 || plan.steps.iter().any(|step| matches!(step, Step::Move { .. })))
    }

    /// Adds the steps, and gives the number of links among them that the client can see. `bytes` are the note's own
    /// when the steps begin, if its own links are to be kept whole too.
    pub(super) fn add_relocation(
        &self,
        state: &State,
        relocation: &Relocation,
        bytes: Option<&[u8]>,
        plan: &mut Plan,
    ) -> Result<usize> {
        state.check_no_gaps()?;
        let Relocation { entry, to, title } = *relocation;
        let catalog = &state.catalog;
        if *to != entry.path {
            plan.steps.push(Step::Move { from: entry.path.clone(), to: to.clone() });
        }
        let names = entry.link_names().and(to.name()).and(title.unwrap_or(to.name()));
        let before = catalog.resolver().even_hidden();
        let rewriter = Rewriter { before, after: before.after(relocation), relocation };
        let mut count = 0;
        let mut add = |from: &VaultPath, all: &[Link], visible: &[Link]| {
            let is_own = *from == entry.path;
            let mut targets = HashMap::default();
            for link in all.iter().filter(|link| is_own || names.may_be_meant_by(link)) {
                if let Some((side, new)) = rewriter.retarget(from, link)? {
                    targets.insert((side.style, !std::ptr::eq(side, link), side.target.to_string()), new);
                }
            }
            let is_changed = |link: &&Link| {
                link.sides()
                    .zip([false, true])
                    .any(|(side, reversed)| targets.contains_key(&(side.style, reversed, side.target.to_string())))
            };
            count += visible.iter().filter(|link| link.line > 0).filter(is_changed).count();
            if !targets.is_empty() {
                let targets = targets
                    .into_iter()
                    .map(|((style, reversed, from), to)| Retarget { style, reversed, from, to })
                    .collect();
                plan.steps.push(Step::Relink { path: if is_own { to.clone() } else { from.clone() }, targets });
            }
            Ok(())
        };
        if let Some(bytes) = bytes {
            let [all, visible] =
                [Audience::Owner, self.vault.audience].map(|audience| Note::parse(bytes.into(), audience).meta.links);
            add(&entry.path, &all, &visible)?;
        }
        let mut sources: Vec<_> = catalog
            .maybe_linking_to(&names)
            .iter()
            .filter_map(|slot| catalog.get(slot))
            .filter(|source| !source.meta.has_secrets)
            .collect();
        sources.extend(catalog.with_secrets());
        sources.sort_unstable_by_key(|source| &source.path);
        for source in sources.into_iter().filter(|source| source.path != entry.path) {
            let whole = if source.meta.has_secrets { self.uncovered(state, source)? } else { None };
            add(
                &source.path,
                whole.as_ref().map_or(&source.meta.links, |whole| &whole.meta.links),
                &source.meta.links,
            )?;
        }
        Ok(count)
    }
}

struct Rewriter<'a> {
    before: Resolver<'a>,
    after: Resolver<'a>,
    relocation: &'a Relocation<'a>,
}

impl Rewriter<'_> {
    /// The side of the link that must change, and its new target.
    fn retarget<'l>(&self, from: &VaultPath, link: &'l Link) -> Result<Option<(&'l Link, String)>> {
        let (old, new) = (&self.relocation.entry.path, self.relocation.to);
        let source = if from == old { new } else { from };
        let Some((side, Resolution { path, way })) = self.before.link(from, link) else {
            return Ok(unlisted_target(from, source, link)
                .filter(|target| link.can_point_to(target))
                .map(|target| (link, target)));
        };
        let goal = if path == old { new } else { path };
        let is_wiki = link.style == LinkStyle::Wiki;
        // Other programs follow fewer kinds of link than we do, so one must not merely still resolve here.
        let worst = if is_wiki && !side.target.contains('/') { way.max(Way::Name) } else { way };
        let is_respelled = way <= Way::Name && path.stem() != goal.stem();
        if !is_respelled
            && self.after.link(source, link).is_some_and(|(_, found)| found.path == goal && found.way <= worst)
        {
            return Ok(None);
        }
        let has_extension = without_note_extension(&side.target).len() < side.target.len();
        let spelled = |path: String| if has_extension { path } else { without_note_extension(&path).to_owned() };
        let route = source.folder().route_to(goal);
        let is_dotted = side.target.starts_with("./") || is_wiki && side.target.starts_with("../");
        let relative =
            spelled(if is_dotted && !route.starts_with("../") { format!("./{route}") } else { route.clone() });
        let (name, rooted) = (spelled(goal.name().into()), spelled(goal.to_string()));
        let in_its_style = match way {
            _ if side.target.starts_with('/') => format!("/{rooted}"),
            Way::Title => {
                self.relocation.title.filter(|_| path == old && old.stem() == new.stem()).map_or(name, str::to_owned)
            }
            _ if !side.target.contains('/') && (is_wiki || way >= Way::Name) => name,
            Way::Relative if !is_wiki || is_dotted => relative.clone(),
            _ => rooted.clone(),
        };
        let fallbacks = if is_wiki { [rooted, relative] } else { [relative, rooted] };
        let mut candidates = [in_its_style].into_iter().chain(fallbacks).chain([route]);
        match candidates.find(|target| {
            side.can_point_to(target)
                && self.after.target(source, target, link.style).is_some_and(|found| found.path == goal)
        }) {
            Some(target) => Ok((target != side.target).then_some((side, target))),
            None => refuse!(
                InvalidArgument,
                "A wikilink cannot point to {}. Choose a name without # | [ or ].",
                quoted(new.as_str())
            ),
        }
    }
}

/// An explicitly relative link to something that the vault does not list, such as code beside it, made to lead to
/// the same place.
fn unlisted_target(from: &VaultPath, source: &VaultPath, link: &Link) -> Option<String> {
    let (old, new) = (from.folder(), source.folder());
    if old == new || !["./", "../"].iter().any(|start| link.target.starts_with(start)) {
        return None;
    }
    if let Some(place) = old.follow(&link.target) {
        let route = new.route_to(&place);
        return Some(if route.starts_with("../") { route } else { format!("./{route}") });
    }
    let beyond = link.target.trim_start_matches("./").strip_prefix(&"../".repeat(old.parts().count()))?;
    Some("../".repeat(new.parts().count()) + beyond)
}
