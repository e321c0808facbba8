//! Text with `{placeholders}`, for keys and ring labels.

/// A `Template` is text cut at its placeholders. Other braces stay text, so `{user}:{i}` keeps its hash tag.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template<Field> {
    parts: Vec<Part<Field>>,
    /// The text after the last placeholder.
    tail: String,
}

/// A `Part` is one placeholder, with the text that comes before it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Part<Field> {
    text: String,
    field: Field,
}

impl<Field: Copy + PartialEq> Template<Field> {
    /// `fields` gives each placeholder as it is written, such as `{i}`, with what it stands for.
    pub fn new(mut rest: &str, fields: &[(&str, Field)]) -> Self {
        let mut parts = Vec::new();
        let mut text = String::new();
        while let Some(next) = rest.chars().next() {
            if let Some(&(placeholder, field)) =
                fields.iter().find(|(placeholder, _)| rest.starts_with(placeholder))
            {
                parts.push(Part { text: std::mem::take(&mut text), field });
                rest = &rest[placeholder.len()..];
            } else {
                text.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
        Self { parts, tail: text }
    }

    pub fn has(&self, field: Field) -> bool {
        self.parts.iter().any(|part| part.field == field)
    }

    pub fn count(&self, field: Field) -> usize {
        self.parts.iter().filter(|part| part.field == field).count()
    }

    /// Returns about how long the template is as written.
    pub fn text_len(&self) -> usize {
        self.parts.iter().map(|part| part.text.len() + "{i}".len()).sum::<usize>() + self.tail.len()
    }

    /// Appends the text to `out`, with each placeholder written by `write`.
    #[inline]
    pub fn render(&self, out: &mut Vec<u8>, mut write: impl FnMut(Field, &mut Vec<u8>)) {
        for Part { text, field } in &self.parts {
            out.extend_from_slice(text.as_bytes());
            write(*field, out);
        }
        out.extend_from_slice(self.tail.as_bytes());
    }
}

#[inline]
pub fn push_number(out: &mut Vec<u8>, number: u64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}
