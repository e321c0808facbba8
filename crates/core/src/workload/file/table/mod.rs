//! Tables of keys: the formats, the columns that their headers name, and the parser of their rows.

mod formats;
mod header;
mod layout;
mod rows;

pub(super) use formats::{COLUMNS, CSV, KEY_COUNT, META, RDB};
pub(super) use layout::TableLayout;
