//! The pixels of a chart, and their PNG file.

use resize::{Filter, Pixel, Type};
use rgb::FromSlice;

use super::PNG_SOFTWARE;
use crate::error::{Result, error};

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

    /// Returns a smaller bitmap, in which each pixel is the mean of those that it covers.
    pub fn averaged_to(&self, width: u32, height: u32) -> Result<Self> {
        let mut small = Self::new(width, height);
        let [from_width, from_height, width, height] =
            [self.width, self.height, width, height].map(|side| side as usize);
        resize::new(
            from_width,
            from_height,
            width,
            height,
            Pixel::RGB8,
            Type::Custom(Filter::box_filter(0.5)),
        )
        .and_then(|mut resizer| resizer.resize(self.pixels.as_rgb(), small.pixels.as_rgb_mut()))
        .map_err(|cause| error!("cannot scale a chart: {cause}"))?;
        Ok(small)
    }

    /// The file states its resolution, which is `zoom` pixels to a unit of the page, so that it prints at the size of the SVG.
    pub fn png(&self, zoom: u32) -> Result<Vec<u8>> {
        self.encoded(zoom).map_err(|cause| error!("cannot encode a PNG: {cause}"))
    }

    fn encoded(&self, zoom: u32) -> Result<Vec<u8>, png::EncodingError> {
        /// A unit of the page is 1/96 of an inch.
        const UNITS_PER_METRE: u32 = 3780;
        let (mut bytes, density) = (Vec::new(), UNITS_PER_METRE * zoom);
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
