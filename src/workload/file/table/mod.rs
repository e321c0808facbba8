//! Tables of keys: the formats, the columns that their headers name, and the parser of their rows.

mod formats;
mod header;
mod rows;

pub(super) use formats::{COLUMNS, CSV, KEY_COUNT, META, RDB};
