//! An article as one HTML file that needs nothing else. maud escapes all text.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::article::{Article, Block, Cell, Tone};
use super::gauge;
use super::picture::Picture;
use super::plot::{DrawError, Plot};

pub const STYLE: &str = include_str!("article.css");

pub fn page(article: &Article) -> Result<String, DrawError> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (article.title) }
                style { (PreEscaped(STYLE)) }
            }
            body {
                main {
                    h1 { (article.title) }
                    (blocks(&article.blocks)?)
                    p.small { (article.running_foot) }
                }
            }
        }
    };
    Ok(page.into_string())
}

/// Blocks for use inside another page, which must include [`STYLE`].
pub fn blocks(blocks: &[Block]) -> Result<Markup, DrawError> {
    Ok(html! { @for block in blocks { (block_markup(block)?) } })
}

fn block_markup(block: &Block) -> Result<Markup, DrawError> {
    Ok(match block {
        Block::Heading(text) => html! { h2 { (text) } },
        Block::Paragraph(text) => html! { p { (text) } },
        Block::Notice(text) => html! { p { strong { (text) } } },
        Block::FactColumns(columns) => {
            html! { div.columns { (blocks(&columns.clone().map(Block::Facts))?) } }
        }
        Block::NewPage | Block::EndOfFirstPage => html! {},
        Block::SmallPrint(text) => html! { p.small { (text) } },
        Block::Bullets(items) => html! { ul { @for item in items { li { (item) } } } },
        Block::Facts(facts) => {
            html! { dl { @for (label, value) in facts { dt { (label) } dd { (value) } } } }
        }
        Block::Banner {
            tone,
            headline,
            detail,
        } => {
            html! { div.banner.urgent[*tone == Tone::Urgent] { strong { (headline) } (detail) } }
        }
        Block::Table(table) => html! {
            div.scroll { table {
                thead { tr { @for title in &table.header { th scope="col" { (title) } } } }
                tbody { @for row in &table.rows { tr { @for cell in row { (table_cell(cell)) } } } }
            } }
        },
        Block::Plots(plots) => html! { div.plots { @for plot in plots { (figure(plot)?) } } },
        Block::Pictures(pictures) => {
            html! { div.pictures { @for drawn in pictures { (picture(drawn)) } } }
        }
        Block::Signatures(captions) => {
            html! { div.signatures { @for caption in captions { span { (caption) } } } }
        }
    })
}

fn table_cell(cell: &Cell) -> Markup {
    const PIXELS_PER_POINT: f64 = 1.5;
    html! {
        td.strong[cell.strong] {
            @if let Some((gauge, width)) = &cell.gauge {
                svg.gauge aria-hidden="true" viewBox={"0 0 " (width) " " (gauge::HEIGHT)}
                    width=(width * PIXELS_PER_POINT) { (gauge.shapes(*width)) }
            }
            (cell.text)
        }
    }
}

fn picture(picture: &Picture) -> Markup {
    let is_wide = picture.width > 2.5 * picture.height;
    html! {
        figure.wide[is_wide] {
            svg role="img" aria-label=(picture.caption)
                viewBox={"0 0 " (picture.width) " " (picture.height)} {
                (picture.shapes_and_labels())
            }
            figcaption { (picture.caption) }
        }
    }
}

pub fn figure(plot: &Plot) -> Result<Markup, DrawError> {
    Ok(html! { figure { (PreEscaped(plot.svg()?)) figcaption { (plot.caption) } } })
}
