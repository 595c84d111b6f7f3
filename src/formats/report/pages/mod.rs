//! An article on A4 pages. Each page is laid out once, as SVG, for both the PDF and the image.

mod flow;
mod fonts;
mod layout;
mod pictures;
mod table;

use krilla::geom::Size;
use krilla::metadata::Metadata;
use krilla::page::PageSettings;
use krilla_svg::{SurfaceExt, SvgSettings};
use maud::html;
use resvg::{tiny_skia, usvg};

use super::article::Article;
use super::plot::DrawError;
use flow::{BODY, PAGE_HEIGHT, PAGE_WIDTH, STRONG};
pub use fonts::Fonts;

const IMAGE_DPI: f32 = 150.0;
const POINTS_PER_INCH: f32 = 72.0;

/// One byte a pixel, white at 255.
pub struct GreyImage {
    pub width: u16,
    pub height: u16,
    pub pixels: Vec<u8>,
}

/// Its place is in points, from the page's top left corner.
pub struct PlacedText<'a> {
    pub text: &'a str,
    pub x: f64,
    pub top: f64,
    pub is_bold: bool,
}

fn parse_svg(svg: &str, fonts: &Fonts) -> Result<usvg::Tree, DrawError> {
    let options = usvg::Options {
        fontdb: fonts.database(),
        ..usvg::Options::default()
    };
    usvg::Tree::from_str(svg, &options).map_err(|error| DrawError(error.to_string()))
}

/// A PDF with its fonts embedded, whose text can be searched and copied.
pub fn pdf(article: &Article, fonts: &Fonts) -> Result<Vec<u8>, DrawError> {
    pdf_of_svgs(&article.title, layout::pages(article, fonts)?, fonts)
}

/// A PDF of pages that have nothing but these texts.
pub fn pdf_of_texts(
    title: &str,
    pages: &[Vec<PlacedText>],
    fonts: &Fonts,
) -> Result<Vec<u8>, DrawError> {
    let draw = |texts: &Vec<PlacedText>| {
        flow::page(html! {
            @for placed in texts {
                @let style = if placed.is_bold { STRONG } else { BODY };
                (flow::text(&[placed.text.into()], style, placed.x, placed.top))
            }
        })
    };
    pdf_of_svgs(title, pages.iter().map(draw).collect(), fonts)
}

fn pdf_of_svgs(title: &str, svgs: Vec<String>, fonts: &Fonts) -> Result<Vec<u8>, DrawError> {
    let size = Size::from_wh(PAGE_WIDTH as f32, PAGE_HEIGHT as f32)
        .ok_or(DrawError("the page has no size".into()))?;
    let mut document = krilla::Document::new();
    document.set_metadata(
        Metadata::new()
            .title(title.into())
            .creator("psqa".into())
            .language("en".into()),
    );

    for svg in svgs {
        let tree = parse_svg(&svg, fonts)?;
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

/// The first page as an image.
pub fn first_page(article: &Article, fonts: &Fonts) -> Result<GreyImage, DrawError> {
    let scale = IMAGE_DPI / POINTS_PER_INCH;
    let [width, height] =
        [PAGE_WIDTH, PAGE_HEIGHT].map(|points| (points as f32 * scale).round() as u16);
    let mut canvas = tiny_skia::Pixmap::new(width.into(), height.into())
        .ok_or(DrawError("the page has no size".into()))?;
    canvas.fill(tiny_skia::Color::WHITE);

    if let Some(svg) = layout::pages(article, fonts)?.first() {
        resvg::render(
            &parse_svg(svg, fonts)?,
            tiny_skia::Transform::from_scale(scale, scale),
            &mut canvas.as_mut(),
        );
    }
    Ok(GreyImage {
        width,
        height,
        pixels: canvas.pixels().iter().map(grey).collect(),
    })
}

/// The pixel's brightness, by the weights of ITU-R BT.601 in 256ths.
fn grey(pixel: &tiny_skia::PremultipliedColorU8) -> u8 {
    let red = u32::from(pixel.red());
    let green = u32::from(pixel.green());
    let blue = u32::from(pixel.blue());
    ((77 * red + 150 * green + 29 * blue) >> 8) as u8
}
