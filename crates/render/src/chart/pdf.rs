//! A figure as a PDF page of its own size, with its fonts embedded.

use shardlab_core::error::{Result, error};
use svg2pdf::{ConversionOptions, PageOptions, usvg};

use super::{Figure, PageLayout};

/// A PDF's second line is a comment of any four bytes above 127. These ones mark it as the program's own.
pub const PDF_MARK: &str = "%ŝĺ";

impl Figure {
    pub fn pdf_in(&self, layout: &PageLayout) -> Result<Vec<u8>> {
        let mut options = usvg::Options::default();
        let fonts = options.fontdb_mut();
        fonts.load_font_data(dejavu::sans::regular().to_vec());
        fonts.load_font_data(dejavu::sans::bold().to_vec());
        fonts.set_sans_serif_family("DejaVu Sans");
        let tree = usvg::Tree::from_str(&self.svg_in(layout)?, &options)
            .map_err(|cause| error!("cannot lay the PDF out: {cause}"))?;
        let pdf = svg2pdf::to_pdf(&tree, ConversionOptions::default(), PageOptions { dpi: 96.0 });
        let mut pdf = pdf.map_err(|cause| error!("cannot write the PDF: {cause}"))?;
        if let Some(start) = pdf.windows(PDF_MARK.len()).position(|bytes| bytes == b"%\x80\x80\x80\x80") {
            pdf[start..][..PDF_MARK.len()].copy_from_slice(PDF_MARK.as_bytes());
        }
        Ok(pdf)
    }
}
