//! An article on A4 pages. They are laid out once, for both the PDF and the image.

mod flow;
mod fonts;
mod layout;
mod marks;
mod pictures;
mod stamps;
mod table;
mod to_image;
mod to_pdf;
mod typeface;

use super::article::Article;
use super::plot::DrawError;
use flow::{BODY, STRONG};
pub use fonts::Fonts;
use marks::Page;
pub use to_image::GreyImage;

pub struct Pages {
    title: String,
    pages: Vec<Page>,
    fonts: Fonts,
}

impl Pages {
    pub fn of(article: &Article, fonts: &Fonts) -> Result<Self, DrawError> {
        Ok(Self {
            title: article.title.clone(),
            pages: layout::pages(article, fonts)?,
            fonts: fonts.clone(),
        })
    }

    /// With its fonts embedded, and text that can be searched and copied.
    pub fn pdf(&self) -> Result<Vec<u8>, DrawError> {
        to_pdf::write(&self.title, &self.pages, &self.fonts)
    }

    pub fn image_of_first(&self) -> Result<GreyImage, DrawError> {
        let first = self.pages.first().map_or(&[][..], Vec::as_slice);
        to_image::draw(first, &self.fonts)
    }
}

/// For an article of which no image is needed.
pub fn pdf(article: &Article, fonts: &Fonts) -> Result<Vec<u8>, DrawError> {
    Pages::of(article, fonts)?.pdf()
}

/// Its place is in points, from the page's top left corner.
pub struct PlacedText<'a> {
    pub text: &'a str,
    pub x: f64,
    pub top: f64,
    pub is_bold: bool,
}

/// A PDF of pages that have nothing but these texts.
pub fn pdf_of_texts(
    title: &str,
    pages: &[Vec<PlacedText>],
    fonts: &Fonts,
) -> Result<Vec<u8>, DrawError> {
    let marks_of = |placed: &PlacedText| {
        let style = if placed.is_bold { STRONG } else { BODY };
        flow::text(&[placed.text.into()], style, placed.x, placed.top)
    };
    let pages: Vec<Page> = pages
        .iter()
        .map(|texts| texts.iter().flat_map(marks_of).collect())
        .collect();
    to_pdf::write(title, &pages, fonts)
}
