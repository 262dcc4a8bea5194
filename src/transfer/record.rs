//! One note of a JSON store, and the file that it becomes.

use indexmap::IndexMap;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Map, Value as Json};

use crate::error::{Result, refuse};
use crate::note::{
    Audience, BodyEdit, Change, MAX_TITLE_CHARS, Moment, Note, Revision, Setting, Tags, derived_id, normalize_content,
    read_tag_values,
};
use crate::path::{VaultPath, file_stem_for};
use crate::schema::{FIXED_KEYS, Schema};
use crate::spelling::{cut, quoted, same};
use crate::store::Payload;
use crate::vault::Arrival;

#[derive(Default)]
pub(super) struct Record {
    id: Option<String>,
    title: Option<String>,
    content: Option<String>,
    pub tags: IndexMap<String, Values>,
    /// Tags that came as a plain list, with no dimension.
    loose_tags: Vec<String>,
    created: Option<Moment>,
    updated: Option<Moment>,
    modified: Option<Moment>,
    path: Option<VaultPath>,
    /// What stood above the content in the file that this was exported from.
    frontmatter: Option<String>,
    properties: Map<String, Json>,
    /// The properties that stood among the record's own keys.
    pub other_keys: Vec<String>,
}

#[derive(Default)]
pub(super) struct Values {
    pub texts: Vec<String>,
    pub is_list: bool,
}

/// The same for `createdAt`, `created_at` and `Created At`.
pub(super) fn key_of(key: &str) -> String {
    key.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// How a person finds the record in the file.
pub(super) fn label(place: usize, record: Option<&Json>) -> String {
    let field = |wanted: &str| {
        let (_, value) = record?.as_object()?.iter().find(|(key, _)| key_of(key) == wanted)?;
        text(value).ok().flatten().filter(|text| !text.trim().is_empty())
    };
    let name = field("title").or_else(|| field("id"));
    format!("record {}{}", place + 1, name.map(|name| format!(" ({})", quoted(&name))).unwrap_or_default())
}

fn text(value: &Json) -> Result<Option<String>> {
    match value {
        Json::Null => Ok(None),
        Json::String(text) => Ok(Some(text.clone())),
        Json::Number(_) | Json::Bool(_) => Ok(Some(value.to_string())),
        Json::Array(_) | Json::Object(_) => refuse!(InvalidArgument, "{} is not text.", quoted(&value.to_string())),
    }
}

/// One text, or a list of them.
pub(super) fn texts(value: &Json) -> Result<Vec<String>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(|item| text(item).transpose()).collect()
}

fn line(value: &Json) -> Result<Option<String>> {
    let Some(text) = text(value)? else { return Ok(None) };
    if cut(text.trim(), MAX_TITLE_CHARS) != text.trim() {
        refuse!(TooLarge, "It is over {MAX_TITLE_CHARS} characters. Shorten it.");
    }
    Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
}

fn moment(value: &Json, zone: &TimeZone) -> Result<Option<Moment>> {
    // Python's `time.time()` has a fraction.
    let typed = if value.is_f64() { value.as_f64().map(|seconds| seconds.trunc().to_string()) } else { line(value)? };
    let Some(typed) = typed else { return Ok(None) };
    match Moment::parse(&typed, zone) {
        Ok(moment) => Ok(Some(moment)),
        Err(cause) => refuse!(InvalidArgument, "{} {cause}. Write it as YYYY-MM-DD.", quoted(&typed)),
    }
}

fn note_path(value: &Json) -> Result<Option<VaultPath>> {
    let Some(typed) = text(value)? else { return Ok(None) };
    let path = VaultPath::try_from(compact_str::CompactString::from(&typed))?;
    if !path.is_note() {
        refuse!(InvalidArgument, "{} does not end in .md.", quoted(&typed));
    }
    Ok(Some(path))
}

/// Gives whether the value was taken. Of two keys with one meaning, the second stays a property.
fn fill<T>(field: &mut Option<T>, read: impl FnOnce() -> Result<Option<T>>) -> Result<bool> {
    let is_free = field.is_none();
    if is_free {
        *field = read()?;
    }
    Ok(is_free)
}

impl Record {
    pub fn read(json: Json, zone: &TimeZone) -> Result<Record> {
        let Json::Object(fields) = json else {
            refuse!(InvalidArgument, "It is not an object with a title and content.")
        };
        let is_exported = fields.get("frontmatter").is_some_and(Json::is_string);
        let has = |wanted: &str| fields.keys().any(|key| key_of(key) == wanted);
        let (has_content, mut record) = (has("content"), Record::default());
        for (key, value) in &fields {
            let is_taken = match key_of(key).as_str() {
                "id" => fill(&mut record.id, || line(value)),
                "title" => fill(&mut record.title, || line(value)),
                "content" => fill(&mut record.content, || text(value)),
                "body" | "text" if !has_content => fill(&mut record.content, || text(value)),
                "created" | "createdat" => fill(&mut record.created, || moment(value, zone)),
                "updated" | "updatedat" => fill(&mut record.updated, || moment(value, zone)),
                "modified" | "modifiedat" => fill(&mut record.modified, || moment(value, zone)),
                "tags" => record.read_tags(value).map(|()| true),
                "path" if is_exported => fill(&mut record.path, || note_path(value)),
                "frontmatter" if is_exported => fill(&mut record.frontmatter, || text(value)),
                "properties" if value.is_object() => {
                    record.properties.extend(value.as_object().cloned().unwrap_or_default());
                    Ok(true)
                }
                _ => Ok(value.is_null()),
            };
            if !is_taken.map_err(|error| error.kind.because(format!("{key}: {error}")))? {
                record.properties.insert(key.trim().into(), value.clone());
                record.other_keys.push(key.trim().into());
            }
        }
        if record.title.is_none() && record.content.as_deref().is_none_or(|content| content.trim().is_empty()) {
            refuse!(InvalidArgument, "It has neither a title nor content.");
        }
        let is_fixed = |key: &&String| !same(key, "private") && FIXED_KEYS.iter().any(|fixed| same(fixed, key));
        if let Some(key) = record.properties.keys().find(is_fixed) {
            refuse!(InvalidArgument, "It gives {} twice. Keep one.", quoted(key));
        }
        Ok(record)
    }

    fn read_tags(&mut self, tags: &Json) -> Result<()> {
        // Stores that grew out of a database keep the tags as JSON in a string.
        let decoded = tags.as_str().and_then(|text| serde_json::from_str(text).ok());
        match decoded.as_ref().filter(|json: &&Json| json.is_array() || json.is_object()).unwrap_or(tags) {
            Json::Object(dimensions) => dimensions.iter().try_for_each(|(name, values)| self.add_tags(name, values)),
            list => texts(list).map(|texts| self.loose_tags.extend(texts)),
        }
    }

    fn add_tags(&mut self, name: &str, given: &Json) -> Result<()> {
        let texts = texts(given)?;
        let values = self.tags.entry(name.trim().into()).or_default();
        values.texts.extend(texts);
        values.is_list |= given.is_array();
        Ok(())
    }

    pub fn is_private(&self) -> bool {
        self.properties.iter().any(|(key, value)| same(key, "private") && *value != false)
            || self.frontmatter.as_deref().is_some_and(|head| Note::parse(head.into(), Audience::Owner).is_private)
    }

    /// Gives loose tags a dimension, and finds the dimensions among the record's own keys. A tag such as `work` is
    /// not taken for a category, since that would be a guess.
    pub fn sort_into(&mut self, schema: &Schema) {
        let mut lists = schema.dimensions.iter().filter(|dimension| dimension.multiple);
        let named =
            |name| schema.dimension(name).map(|(_, dimension)| dimension).filter(|dimension| dimension.multiple);
        let home = named("tags").or_else(|| named("topics")).or_else(|| lists.next());
        if !self.loose_tags.is_empty() {
            let values = self.tags.entry(home.map_or("tags", |dimension| &dimension.name).into()).or_default();
            values.texts.append(&mut self.loose_tags);
            values.is_list = true;
        }
        for key in std::mem::take(&mut self.other_keys) {
            let given = self.properties.get(&key).filter(|_| schema.dimension(&key).is_some()).cloned();
            if given.is_some_and(|given| self.add_tags(&key, &given).is_ok()) {
                self.properties.shift_remove(&key);
            } else {
                self.other_keys.push(key);
            }
        }
    }

    pub fn arrival(self, label: String, schema: &Schema, zone: &TimeZone) -> Result<Arrival> {
        let content = normalize_content(self.content.as_deref().unwrap_or_default());
        let name = self.title.as_deref().or(content.lines().next()).unwrap_or_default();
        let path =
            self.path.clone().unwrap_or_else(|| VaultPath::default().join(&format!("{}.md", file_stem_for(name))));
        let head = self.frontmatter.as_deref().unwrap_or_default();
        let gap = if head.is_empty() || head.ends_with('\n') || content.is_empty() { "" } else { "\n" };
        let end = if content.is_empty() { "" } else { "\n" };
        let file = if self.frontmatter.is_some() { format!("{head}{gap}{content}{end}") } else { String::new() };
        let base = Note::parse(file.into_bytes(), Audience::Owner);
        let body = if base.content() == content {
            Vec::new()
        } else {
            base.body_splices(BodyEdit::Overwrite, &content, None)?
        };

        // A record without an id must get the same one in every run.
        let id = self.id.clone().unwrap_or_else(|| {
            let hash = Revision::of(format!("{:?}{content}", self.created.map(|time| time.at)).as_bytes());
            derived_id(&path.join(&hash.to_string()), 0)
        });
        let modified = self.modified.or(self.updated).or(self.created).map(|moment| moment.at);
        let now = self.updated.map_or_else(Timestamp::now, |moment| moment.at);
        let changed = |settings| base.changed(Change { settings, body: body.clone(), schema, id: &id, now, zone });
        let needed = self.settings(&base, &id, &path, schema);
        let times = self.time_settings(&base, modified, zone);
        // Frontmatter that is not valid YAML takes no new keys, and its file's time must then do for both.
        let changed = changed([needed.clone(), times].concat())
            .or_else(|error| if self.frontmatter.is_some() { changed(needed) } else { Err(error) })?;
        let note = changed.map_or(base, |(note, _)| note);
        let payload = Payload::Text { bytes: note.source().bytes()?.into(), modified };
        Ok(Arrival { label, path, note, payload })
    }

    /// What `base` would not say by itself, or by its path.
    fn settings(&self, base: &Note, id: &str, path: &VaultPath, schema: &Schema) -> Vec<Setting> {
        let key = |key: &str, value: Json| Setting::Key(key.into(), value);
        let is_exported = self.frontmatter.is_some();
        let mut settings = Vec::new();
        if base.meta.id().map_or_else(|| derived_id(path, 0), str::to_owned) != id {
            settings.push(key("id", id.into()));
        }
        let stated = is_exported.then(|| base.meta.title_at(path).trim());
        settings.extend(
            self.title.as_deref().filter(|title| Some(*title) != stated).map(|title| key("title", title.into())),
        );
        for (place, dimension) in schema.dimensions.iter().enumerate() {
            let given: Vec<&Values> =
                self.tags.iter().filter(|(name, _)| dimension.has_key(name)).map(|(_, values)| values).collect();
            let values = read_tag_values(dimension, given.iter().flat_map(|values| &values.texts).map(String::as_str));
            let stated = Tags::read(&base.meta, schema);
            if !given.is_empty() && !stated.of(place).eq(values.iter().map(|value| value.as_str())) {
                settings.push(Setting::Tags(place, values));
            }
        }
        // A name that no dimension can have, such as one with a space, still keeps its values.
        let homeless = self.tags.iter().filter(|(name, _)| schema.dimension(name).is_none());
        settings.extend(homeless.map(|(name, values)| key(&format!("tag {name}"), values.texts.clone().into())));
        let stated = base.meta.properties(schema);
        let is_stated = |name: &str, value: &Json| {
            stated.get(name) == Some(value) || is_exported && schema.dimension(name).is_some()
        };
        let properties = self.properties.iter().filter(|(name, value)| !is_stated(name, value));
        settings.extend(properties.map(|(name, value)| key(name, value.clone())));
        settings
    }

    /// An exported note that stated no time gets one only where its new file's time would be another.
    fn time_settings(&self, base: &Note, modified: Option<Timestamp>, zone: &TimeZone) -> Vec<Setting> {
        let times = [
            ("created", self.created, base.meta.created(zone)),
            ("updated", self.updated.or(self.modified), base.meta.updated(zone)),
        ];
        let settings = times.into_iter().filter_map(|(key, wanted, stated)| {
            let stated = stated.map(|moment| moment.at).or(modified.filter(|_| self.frontmatter.is_some()));
            wanted
                .filter(|wanted| Some(wanted.at) != stated)
                .map(|wanted| Setting::Key(key.into(), wanted.to_string().into()))
        });
        settings.collect()
    }
}
