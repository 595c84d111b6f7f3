//! Draws pages into a PDF.

use krilla::color::rgb;
use krilla::geom::{PathBuilder, Point, Size};
use krilla::metadata::Metadata;
use krilla::page::PageSettings;
use krilla::paint::{Fill, Paint, Stroke};
use krilla::surface::Surface;
use krilla_svg::{SurfaceExt, SvgSettings};

use super::fonts::{Fonts, Grey};
use super::marks::{Line, Mark, PAGE_HEIGHT, PAGE_WIDTH, Page, Rule};
use super::typeface::Typeface;
use crate::formats::report::plot::DrawError;

pub fn write(title: &str, pages: &[Page], fonts: &Fonts) -> Result<Vec<u8>, DrawError> {
    let size = Size::from_wh(PAGE_WIDTH as f32, PAGE_HEIGHT as f32)
        .ok_or(DrawError("the page has no size".into()))?;
    let mut document = krilla::Document::new();
    document.set_metadata(
        Metadata::new()
            .title(title.into())
            .creator("psqa".into())
            .language("en".into()),
    );

    for marks in pages {
        let mut page = document.start_page_with(PageSettings::new(size));
        let mut surface = page.surface();
        for mark in marks {
            match mark {
                Mark::Line(line) => draw_line(&mut surface, line),
                Mark::Rule(rule) => draw_rule(&mut surface, rule),
                Mark::Drawing(drawing) => {
                    surface.draw_svg(drawing.tree(fonts)?, size, SvgSettings::default());
                }
            }
        }
        surface.finish();
        page.finish();
    }
    document.finish().map_err(|_| {
        DrawError("the PDF cannot be written; is the font in the settings sound?".into())
    })
}

fn draw_line(surface: &mut Surface, line: &Line) {
    surface.set_stroke(None);
    surface.set_fill(Some(Fill {
        paint: paint(line.style.grey),
        ..Fill::default()
    }));
    let as_outlines = false;
    surface.draw_glyphs(
        Point::from_xy(line.x as f32, line.baseline as f32),
        &line.glyphs,
        Typeface::of(line.style.bold).for_pdf.clone(),
        &line.text,
        line.style.size as f32,
        as_outlines,
    );
}

fn draw_rule(surface: &mut Surface, rule: &Rule) {
    let mut path = PathBuilder::new();
    path.move_to(rule.x as f32, rule.y as f32);
    path.line_to((rule.x + rule.width) as f32, rule.y as f32);
    let Some(path) = path.finish() else { return };
    surface.set_fill(None);
    surface.set_stroke(Some(Stroke {
        paint: paint(rule.grey),
        width: Rule::THICKNESS as f32,
        ..Stroke::default()
    }));
    surface.draw_path(&path);
}

fn paint(Grey(level): Grey) -> Paint {
    rgb::Color::new(level, level, level).into()
}
