//! Turns a figure's SVG into PNG or PDF. The typeface is built in, so every machine gives the same picture.

use caloscope_core::{Result, invalid};
use resvg::{
    tiny_skia::{Pixmap, Transform},
    usvg::{ImageHrefResolver, Options, Tree, WriteOptions},
};

/// A PNG has this many pixels for each of the SVG's, which is sharp enough for a slide.
const MAGNIFICATION: f32 = 2.0;
const MAX_PIXELS: f32 = 1e8;

/// A format for figures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImageFormat {
    Svg,
    Png,
    /// Its text is drawn as outlines, so it needs no font.
    Pdf,
}

impl ImageFormat {
    /// The format that an extension in lower case names.
    pub fn of(extension: &str) -> Result<Self> {
        let known = [("svg", Self::Svg), ("png", Self::Png), ("pdf", Self::Pdf)];
        let found = known.into_iter().find(|&(name, _)| name == extension).map(|(_, format)| format);
        found.ok_or_else(|| invalid!("not a format for a figure. Give «output» a name that ends in .svg, .png or .pdf"))
    }

    pub fn render(self, svg: &str) -> Result<Vec<u8>> {
        match self {
            Self::Svg => Ok(svg.into()),
            Self::Png => png(&parse(svg)?),
            Self::Pdf => {
                let outlined = parse(&parse(svg)?.to_string(&WriteOptions::default()))?;
                let page = svg2pdf::PageOptions { dpi: 96.0 };
                svg2pdf::to_pdf(&outlined, Default::default(), page)
                    .map_err(|error| invalid!("it gives no PDF: {error}"))
            }
        }
    }
}

fn parse(svg: &str) -> Result<Tree> {
    // Our figures embed no images, and another's must not pull in files.
    let no_images = ImageHrefResolver { resolve_data: Box::new(|_, _, _| None), resolve_string: Box::new(|_, _| None) };
    let mut options = Options { image_href_resolver: no_images, ..Options::default() };
    let fonts = options.fontdb_mut();
    // It is as wide as Helvetica, which the figures are laid out for.
    fonts.load_font_data(dejavu::sans_condensed::regular().to_vec());
    let family = fonts.faces().flat_map(|face| &face.families).map(|(name, _)| name.clone()).next().unwrap_or_default();
    fonts.set_sans_serif_family(&family);
    fonts.set_serif_family(family);
    Tree::from_str(svg, &options).map_err(|error| invalid!("it is not a figure in SVG: {error}"))
}

fn png(tree: &Tree) -> Result<Vec<u8>> {
    let [width, height] = [tree.size().width(), tree.size().height()].map(|side| (side * MAGNIFICATION).ceil());
    let pixels = (width * height <= MAX_PIXELS).then(|| Pixmap::new(width as u32, height as u32)).flatten();
    let mut pixels =
        pixels.ok_or_else(|| invalid!("its PNG would have more than {MAX_PIXELS:e} pixels. Write .pdf instead"))?;
    resvg::render(tree, Transform::from_scale(MAGNIFICATION, MAGNIFICATION), &mut pixels.as_mut());
    Ok(pixels.encode_png().map_err(std::io::Error::other)?)
}
