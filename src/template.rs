//! Text with `{placeholders}`, for keys and ring labels.

/// A template cut at its placeholders. Other braces stay text, so `{user}:{i}` keeps its hash tag.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Template<Field> {
    parts: Vec<(String, Field)>,
    tail: String,
}

impl<Field: Copy + PartialEq> Template<Field> {
    pub fn new(mut text: &str, fields: &[(&str, Field)]) -> Self {
        let mut parts = Vec::new();
        let earliest = |text: &str| {
            let found =
                fields.iter().filter_map(|&(mark, field)| Some((text.find(mark)?, mark.len(), field)));
            found.min_by_key(|&(start, ..)| start)
        };
        while let Some((start, length, field)) = earliest(text) {
            parts.push((text[..start].to_owned(), field));
            text = &text[start + length..];
        }
        Self { parts, tail: text.to_owned() }
    }

    pub fn has(&self, field: Field) -> bool {
        self.parts.iter().any(|part| part.1 == field)
    }

    pub fn count(&self, field: Field) -> usize {
        self.parts.iter().filter(|part| part.1 == field).count()
    }

    /// About how long it is as written.
    pub fn text_len(&self) -> usize {
        self.parts.iter().map(|part| part.0.len() + "{i}".len()).sum::<usize>() + self.tail.len()
    }

    /// Appends the text to `out`, with each placeholder written by `write`.
    #[inline]
    pub fn render(&self, out: &mut Vec<u8>, mut write: impl FnMut(Field, &mut Vec<u8>)) {
        for (text, field) in &self.parts {
            out.extend_from_slice(text.as_bytes());
            write(*field, out);
        }
        out.extend_from_slice(self.tail.as_bytes());
    }
}

#[inline]
pub(crate) fn push_number(out: &mut Vec<u8>, number: u64) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}
