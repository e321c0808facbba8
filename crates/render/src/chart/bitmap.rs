//! The pixels of a chart, and their PNG file.

use shardlab_core::error::{Result, error};

use super::PNG_SOFTWARE;

/// A bitmap has three bytes for each pixel, row by row.
pub(super) struct Bitmap {
    pub width: u32,
    pub height: u32,
    pub pixels: Vec<u8>,
}

impl Bitmap {
    pub fn new(width: u32, height: u32) -> Self {
        Self { width, height, pixels: vec![0; 3 * width as usize * height as usize] }
    }

    /// Returns a bitmap whose sides are `factor` times smaller, in which each pixel is the mean of those that it covers.
    pub fn reduced_by(&self, factor: u32) -> Self {
        let mut small = Self::new(self.width / factor, self.height / factor);
        let factor = factor as usize;
        let row_bytes = 3 * self.width as usize;
        let bands = self.pixels.chunks_exact(factor * row_bytes);
        for (row, band) in small.pixels.chunks_exact_mut(row_bytes / factor).zip(bands) {
            for (place, value) in row.iter_mut().enumerate() {
                let first = place / 3 * 3 * factor + place % 3;
                let covered = band
                    .chunks_exact(row_bytes)
                    .flat_map(|line| line[first..].iter().step_by(3).take(factor));
                *value = (covered.map(|&byte| usize::from(byte)).sum::<usize>() / (factor * factor)) as u8;
            }
        }
        small
    }

    /// The file states its resolution, which is `zoom` pixels to a unit of the page, so that it prints at the size of the SVG.
    pub fn png(&self, zoom: u32) -> Result<Vec<u8>> {
        self.encoded(zoom).map_err(|cause| error!("cannot encode a PNG: {cause}"))
    }

    fn encoded(&self, zoom: u32) -> Result<Vec<u8>, png::EncodingError> {
        /// A unit of the page is 1/96 of an inch.
        const UNITS_PER_METRE: u32 = 3780;
        let mut bytes = Vec::new();
        let density = UNITS_PER_METRE * zoom;
        let mut encoder = png::Encoder::new(&mut bytes, self.width, self.height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        encoder.set_pixel_dims(Some(png::PixelDimensions {
            xppu: density,
            yppu: density,
            unit: png::Unit::Meter,
        }));
        encoder.add_text_chunk("Software".to_owned(), PNG_SOFTWARE.to_owned())?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.pixels)?;
        writer.finish()?;
        Ok(bytes)
    }
}

#[test]
fn a_reduced_pixel_is_the_mean_of_its_square() {
    let fine = Bitmap { width: 4, height: 2, pixels: (0..24).map(|value| value * 10).collect() };
    assert_eq!(fine.reduced_by(1).pixels, fine.pixels);
    assert_eq!(fine.reduced_by(2).pixels, [75, 85, 95, 135, 145, 155]);
}
