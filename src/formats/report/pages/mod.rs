//! An article on A4 pages. Each page is laid out once, as SVG, for both the PDF and the image.

mod fonts;
mod layout;
mod table;

use krilla::geom::Size;
use krilla::metadata::Metadata;
use krilla::page::PageSettings;
use krilla_svg::{SurfaceExt, SvgSettings};
use resvg::{tiny_skia, usvg};

use super::article::Article;
use super::plot::DrawError;
pub use fonts::Fonts;
use layout::{PAGE_HEIGHT, PAGE_WIDTH};

const IMAGE_DPI: f32 = 150.0;

/// One byte a pixel, white at 255.
pub struct GreyImage {
    pub width: u16,
    pub height: u16,
    pub pixels: Vec<u8>,
}

fn tree(svg: &str, fonts: &Fonts) -> Result<usvg::Tree, DrawError> {
    usvg::Tree::from_str(
        svg,
        &usvg::Options {
            fontdb: fonts.database(),
            ..usvg::Options::default()
        },
    )
    .map_err(|error| DrawError(error.to_string()))
}

/// With the fonts embedded, and all text as text.
pub fn pdf(article: &Article, fonts: &Fonts) -> Result<Vec<u8>, DrawError> {
    let size = Size::from_wh(PAGE_WIDTH as f32, PAGE_HEIGHT as f32)
        .ok_or(DrawError("the page has no size".into()))?;
    let mut document = krilla::Document::new();
    document.set_metadata(
        Metadata::new()
            .title(article.title.clone())
            .creator("psqa".into())
            .language("en".into()),
    );
    for svg in layout::pages(article, fonts)? {
        let tree = tree(&svg, fonts)?;
        let mut page = document.start_page_with(PageSettings::new(size));
        let mut surface = page.surface();
        surface.draw_svg(&tree, size, SvgSettings::default());
        surface.finish();
        page.finish();
    }
    document.finish().map_err(|_| {
        DrawError("the PDF cannot be written; is the font in the settings sound?".into())
    })
}

pub fn first_page(article: &Article, fonts: &Fonts) -> Result<GreyImage, DrawError> {
    let scale = IMAGE_DPI / 72.0;
    let [width, height] =
        [PAGE_WIDTH, PAGE_HEIGHT].map(|points| (points as f32 * scale).round() as u16);
    let mut canvas = tiny_skia::Pixmap::new(width.into(), height.into())
        .ok_or(DrawError("the page has no size".into()))?;
    canvas.fill(tiny_skia::Color::WHITE);
    for svg in layout::pages(article, fonts)?.iter().take(1) {
        resvg::render(
            &tree(svg, fonts)?,
            tiny_skia::Transform::from_scale(scale, scale),
            &mut canvas.as_mut(),
        );
    }
    let grey = |pixel: &tiny_skia::PremultipliedColorU8| {
        ((77 * u32::from(pixel.red())
            + 150 * u32::from(pixel.green())
            + 29 * u32::from(pixel.blue()))
            >> 8) as u8
    };
    Ok(GreyImage {
        width,
        height,
        pixels: canvas.pixels().iter().map(grey).collect(),
    })
}
