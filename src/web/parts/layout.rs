//! A page's status, badges, tabs and tables.

use maud::{Markup, html};

/// How much something asks of its reader. Words always say the same, so colour is never needed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Neutral,
    /// Something was checked and is in order. A low predicted risk is neutral, not good.
    Good,
    Attention,
    Alarm,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Neutral => "neutral",
            Self::Good => "good",
            Self::Attention => "attention",
            Self::Alarm => "alarm",
        }
    }
}

/// The one status under a page's title. `detail` says what to do about it, and may be empty.
pub fn status(tone: Tone, headline: &str, detail: Markup) -> Markup {
    html! { div class={"status " (tone.class())} { strong { (headline) } (detail) } }
}

pub fn badge(tone: Tone, words: &str) -> Markup {
    html! { span class={"badge " (tone.class())} { (words) } }
}

/// A row of links, each a path and a name. The one whose path is `current` is marked.
pub fn tabs(label: &str, current: &str, links: &[(&str, &str)]) -> Markup {
    html! {
        nav.tabs aria-label=(label) {
            @for (path, name) in links {
                a href=(path) aria-current=[(*path == current).then_some("page")] { (name) }
            }
        }
    }
}

/// On a narrow screen each row becomes a card, with each cell under its heading.
pub fn table(header: &[&str], rows: Markup) -> Markup {
    html! {
        div.scroll {
            table {
                thead { tr { @for title in header { th scope="col" { (title) } } } }
                tbody { (rows) }
            }
        }
    }
}

/// Content that the browser replaces every few seconds by what a `refresh` route at `path` gives.
/// It waits while someone is filling in a form within it.
pub fn refreshing(path: &str, content: Markup) -> Markup {
    html! { div data-refresh=(path) { (content) } }
}
