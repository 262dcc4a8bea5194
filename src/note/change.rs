//! Applies a change as splices, then reads the result to check that exactly the intended values changed.

use compact_str::CompactString;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value as Json;

use super::meta::repeated;
use super::yaml_splice::Mapping;
use super::{
    Field, MAX_FRONTMATTER_BYTES, MAX_NOTE_BYTES, Moment, Node, Note, Splice, Tags, Value, body, read_tag_values, tags,
};
use crate::error::{Result, refuse};
use crate::schema::{Dimension, Schema};
use crate::spelling::same;

#[derive(Debug, Clone)]
pub enum Setting {
    /// A key that is not a dimension. Null removes it.
    Key(String, Json),
    /// The values of the dimension at this place in the schema, as [`read_tag_values`] gives them.
    Tags(usize, Vec<CompactString>),
}

pub struct Change<'a> {
    pub settings: Vec<Setting>,
    /// From [`Note::body_splices`].
    pub body: Vec<Splice>,
    pub schema: &'a Schema,
    /// Stored with the first change to the frontmatter.
    pub id: &'a str,
    pub now: Timestamp,
    pub zone: &'a TimeZone,
}

impl Note {
    /// The changed note and the names of what changed, or `None` if it is so already.
    pub fn changed(&self, change: Change) -> Result<Option<(Note, Vec<String>)>> {
        let Change { mut settings, body, schema, id, now, zone } = change;
        let tags = Tags::read(&self.meta, schema);
        for setting in &settings {
            if let [first, second, ..] = self.fields_of(setting, schema)[..] {
                refuse!(
                    Unreadable,
                    "{} It cannot be changed until then.",
                    repeated(&first.key, first.line, second.line).message
                );
            }
        }
        settings.retain(|setting| !self.satisfies(setting, &tags));
        let content = self.content_after(&body);
        let mut names: Vec<String> = settings.iter().map(|setting| name(setting, schema).to_owned()).collect();
        names.extend((content != self.content()).then(|| "content".to_owned()));
        if names.is_empty() {
            return Ok(None);
        }
        if let Some(damage) = self.damage.as_ref().filter(|_| !settings.is_empty()) {
            refuse!(
                Unreadable,
                "The frontmatter must be mended by hand before it can be changed. Line {}: {}",
                damage.line,
                damage.message
            );
        }
        let body = if content == self.content() { Vec::new() } else { body };
        let store_id = Setting::Key("id".into(), id.into());
        if !settings.is_empty()
            && !settings.iter().any(|setting| name(setting, schema) == "id")
            && self.meta.id_field().is_none_or(|field| field.node.texts().concat().trim().is_empty())
        {
            settings.insert(0, store_id.clone());
        }
        let mut outcome = self.applied(&settings, &body, schema, (now, zone))?;
        // Content that looks like frontmatter stays content only below real frontmatter.
        if self.block.is_none()
            && settings.is_empty()
            && (outcome.block.is_some() || outcome.meta.hidden != self.meta.hidden || outcome.content() != content)
        {
            settings.push(store_id);
            outcome = self.applied(&settings, &body, schema, (now, zone))?;
        }
        self.check_hidden(&outcome)?;
        if outcome.block.as_ref().is_some_and(|block| block.yaml.len() > MAX_FRONTMATTER_BYTES) && self.damage.is_none()
        {
            refuse!(TooLarge, "The frontmatter would be over 256 KiB. Put long text in the content.");
        }
        if outcome.content() != content || !self.differs_only_by(&outcome, &settings, &tags, schema) {
            refuse!(
                Unreadable,
                "That change would also alter other values in the frontmatter, so nothing was written. Make it by hand."
            );
        }
        Ok(Some((outcome, names)))
    }

    /// The note with other link targets, and nothing stamped.
    pub fn relinked(&self, splices: Vec<Splice>) -> Result<Note> {
        let outcome = self.spliced(splices)?;
        if outcome.damage.is_some() != self.damage.is_some() || outcome.meta.links.len() != self.meta.links.len() {
            refuse!(Unreadable, "The new name would not stay a link where it is used. Choose a plainer name.");
        }
        Ok(outcome)
    }

    /// The one check that keeps a client from altering, dropping, uncovering or adding hidden text.
    pub fn check_hidden(&self, outcome: &Note) -> Result<()> {
        if outcome.meta.hidden != self.meta.hidden || !self.source.hides_the_same_as(&outcome.source) {
            refuse!(
                Forbidden,
                "That change would alter, drop or add private text, which only the note's owner may do. Change only text that you can see, a part at a time, and write no private markers."
            );
        }
        Ok(())
    }

    fn spliced(&self, mut splices: Vec<Splice>) -> Result<Note> {
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        splices.dedup_by(|a, b| a == b && !a.range.is_empty());
        if splices.windows(2).any(|pair| pair[0].range.end > pair[1].range.start) {
            refuse!(Unreadable, "Two of those changes fall on the same text. Make them one at a time.");
        }
        let bytes = self.source.spliced(&splices)?;
        if bytes.len() > MAX_NOTE_BYTES {
            refuse!(TooLarge, "The note would be over 16 MiB. Split it into several notes.");
        }
        Ok(Note::parse(bytes, self.source.audience()))
    }

    fn content_after(&self, splices: &[Splice]) -> String {
        let (mut text, mut copied) = (String::new(), self.body_start());
        for splice in splices {
            text.extend([&self.text()[copied..splice.range.start], &splice.text]);
            copied = splice.range.end;
        }
        text += &self.text()[copied..];
        let content = body::trim(&text, 0..text.len());
        text.truncate(content.end);
        text.drain(..content.start);
        text
    }

    fn fields_of<'a>(&'a self, setting: &'a Setting, schema: &'a Schema) -> Vec<&'a Field> {
        match setting {
            Setting::Key(key, _) => self.meta.fields_named(key).collect(),
            Setting::Tags(place, _) => tags::fields(&self.meta, &schema.dimensions[*place]).collect(),
        }
    }

    fn satisfies(&self, setting: &Setting, tags: &Tags) -> bool {
        match setting {
            Setting::Key(key, Json::Null) => self.meta.field(key).is_none(),
            Setting::Key(key, value) => self.meta.field(key).is_some_and(|field| {
                field.node.value.to_json() == *value
                    || matches!(key.as_str(), "title" | "id") && field.node.value.as_text() == value.as_str()
            }),
            Setting::Tags(place, values) => tags.of(*place).eq(values.iter().map(CompactString::as_str)),
        }
    }

    fn applied(
        &self,
        settings: &[Setting],
        body: &[Splice],
        schema: &Schema,
        (now, zone): (Timestamp, &TimeZone),
    ) -> Result<Note> {
        let mut splices: Vec<Splice> =
            settings.iter().flat_map(|setting| self.setting_splices(setting, schema)).collect();
        if self.block.is_none() && !settings.is_empty() {
            // Above text that is there already, a blank line would be one more line in the diff.
            let gap = if self.text().is_empty() && !body.is_empty() { "\n" } else { "" };
            let lines: String = splices.drain(..).map(|splice| splice.text).collect();
            splices.push(Splice::insert(0, format!("---\n{lines}---\n{gap}")));
        }
        splices.extend(
            self.restamping(now, zone).filter(|_| !settings.iter().any(|setting| name(setting, schema) == "updated")),
        );
        splices.extend_from_slice(body);
        self.spliced(splices)
    }

    fn restamping(&self, now: Timestamp, zone: &TimeZone) -> Option<Splice> {
        let mut fields = self.meta.fields_named("updated");
        let field = fields.next().filter(|_| self.damage.is_none() && fields.next().is_none())?;
        let span = field.node.span();
        match field.node.value.as_text() {
            None if span.is_empty() => Some(Splice::new(span, format!(" {}", Moment::utc(now)))),
            Some(old) => {
                let start = span.start + self.text()[span].find(old)?;
                let new =
                    if old.is_empty() { Moment::utc(now).to_string() } else { Moment::in_form_of(old, now, zone)? };
                let inner = old.trim().trim_start_matches("[[").trim_end_matches("]]");
                Some(Splice::new(start..start + old.len(), old.replacen(inner, &new, 1)))
            }
            None => None,
        }
    }

    fn setting_splices(&self, setting: &Setting, schema: &Schema) -> Vec<Splice> {
        let field = self.fields_of(setting, schema).pop();
        let holds = |fields: &&[Field]| match field {
            Some(field) => fields.iter().any(|other| std::ptr::eq(other, field)),
            None => {
                matches!(setting, Setting::Tags(..))
                    && fields.iter().any(|other| schema.dimension(&other.key).is_some())
            }
        };
        let mapping = Mapping {
            text: self.text(),
            fields: self.meta.fields.iter().map(tags::nested).find(holds).unwrap_or(&self.meta.fields),
        };
        let key = name(setting, schema);
        let bare_dates = matches!(setting, Setting::Key(..)) && key != "title" && key != "id";
        let (value, dimension) = match setting {
            Setting::Key(_, value) => (value.clone(), None),
            Setting::Tags(place, values) => {
                (tag_value(&schema.dimensions[*place], values, field), Some(&schema.dimensions[*place]))
            }
        };
        let meaning = |item: &Node| match dimension.map(|dimension| read_tag_values(dimension, item.texts())).as_deref()
        {
            Some([value]) => value.as_str().into(),
            _ => item.value.to_json(),
        };
        match (field, &value) {
            (Some(field), Json::Null) => vec![mapping.remove(field)],
            (Some(field), _) => mapping.set(field, &value, bare_dates, &meaning),
            (None, _) => vec![mapping.add(
                key,
                &value,
                bare_dates,
                key == "id",
                self.block.as_ref().map_or(0, |block| block.yaml.end),
            )],
        }
    }

    fn differs_only_by(&self, outcome: &Note, settings: &[Setting], old_tags: &Tags, schema: &Schema) -> bool {
        let tags = Tags::read(&outcome.meta, schema);
        let is_set =
            |place: usize| settings.iter().any(|setting| matches!(setting, Setting::Tags(other, _) if *other == place));
        let untouched = |note: &Note| -> Vec<(CompactString, Value)> {
            let touched: Vec<&Field> = settings.iter().flat_map(|setting| note.fields_of(setting, schema)).collect();
            let is_touched = |field: &&Field| {
                same(&field.key, "updated") || touched.iter().any(|other| std::ptr::eq(*other, *field))
            };
            let all = note.meta.fields.iter().filter(|field| !is_touched(field)).flat_map(tags::unnested);
            let kept = all
                .filter(|field| !is_touched(field))
                .filter(|field| !(same(&field.key, "tags") && field.node.texts().is_empty()));
            kept.map(|field| (field.key.clone(), field.node.value.clone())).collect()
        };
        (outcome.damage.is_none() || self.damage.is_some() || self.block.is_none() && settings.is_empty())
            && settings.iter().all(|setting| outcome.satisfies(setting, &tags))
            && (0..schema.dimensions.len()).all(|place| is_set(place) || tags.of(place).eq(old_tags.of(place)))
            && untouched(self) == untouched(outcome)
    }
}

fn name<'a>(setting: &'a Setting, schema: &'a Schema) -> &'a str {
    match setting {
        Setting::Key(key, _) => key,
        Setting::Tags(place, _) => &schema.dimensions[*place].name,
    }
}

/// The values in the shape that the field has: a list, one value, or values with commas between them.
fn tag_value(dimension: &Dimension, values: &[CompactString], field: Option<&Field>) -> Json {
    let list = || values.iter().map(CompactString::as_str).collect();
    let old = field.map(|field| &field.node.value);
    let joined = values.join(", ");
    match (old, values) {
        (_, []) if !dimension.multiple => Json::Null,
        (Some(Value::List(_)), _) | (_, []) => list(),
        (_, [value]) if !dimension.multiple || old.and_then(Value::as_text).is_some() => value.as_str().into(),
        (Some(Value::Plain(old)), _)
            if old.contains(',') && read_tag_values(dimension, [joined.as_str()]) == values =>
        {
            joined.into()
        }
        _ => list(),
    }
}
