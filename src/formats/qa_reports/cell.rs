//! Joins a page's letters into cells: runs of words that were written in one go.
//!
//! The order of drawing decides, and not the place alone, so that a long name stays whole where it
//! runs over the next column. Distances are in ems, so the size of the paper does not matter.

use kurbo::Vec2;

use super::pdf::Letter;

/// A wider gap than this parts two words.
const WORD_GAP_EMS: f64 = 0.2;
/// A wider gap than this parts two cells.
const CELL_GAP_EMS: f64 = 0.9;
/// Kerning may set a letter back by this much.
const KERNING_EMS: f64 = 0.25;
/// Text whose baselines differ by less than this is on one row.
pub const ROW_EMS: f64 = 0.5;

/// As the page is read: x runs to the right, and y down.
#[derive(Debug)]
pub struct Cell {
    /// Words, with one space between them.
    pub text: String,
    /// Where each character of the text starts.
    starts: Vec<f64>,
    pub left: f64,
    pub right: f64,
    /// Of the baseline.
    pub y: f64,
    /// The font's size.
    pub em: f64,
}

pub struct Word {
    pub text: String,
    pub left: f64,
}

/// Text that runs another way than most of the page's, as on a plot's axis, is left out.
pub fn cells(letters: &[Letter]) -> Vec<Cell> {
    let rightwards = main_direction(letters);
    let downwards = Vec2::new(rightwards.y, -rightwards.x);

    let mut cells: Vec<Cell> = Vec::new();
    let mut follows_space = false;
    for letter in letters.iter().filter(|letter| runs(letter, rightwards)) {
        if letter.character.is_whitespace() || letter.character.is_control() {
            follows_space = true;
            continue;
        }
        let left = letter.start.to_vec2().dot(rightwards);
        let next = Cell {
            text: letter.character.into(),
            starts: vec![left],
            left,
            right: letter.end.to_vec2().dot(rightwards),
            y: letter.start.to_vec2().dot(downwards),
            em: letter.em.hypot(),
        };
        match cells.last_mut() {
            Some(cell) if cell.goes_on_with(&next) => cell.append(next, follows_space),
            _ => cells.push(next),
        }
        follows_space = false;
    }
    cells
}

/// A page may be turned on its side, whatever the file says of its rotation.
fn main_direction(letters: &[Letter]) -> Vec2 {
    let directions = [(0.0, 1.0), (0.0, -1.0), (-1.0, 0.0), (1.0, 0.0)].map(Vec2::from);
    let count = |direction: &Vec2| letters.iter().filter(|it| runs(it, *direction)).count();
    directions.into_iter().max_by_key(count).unwrap_or_default()
}

fn runs(letter: &Letter, direction: Vec2) -> bool {
    letter.em.dot(direction) > 0.99 * letter.em.hypot()
}

impl Cell {
    fn goes_on_with(&self, next: &Self) -> bool {
        let gap_ems = (next.left - self.right) / self.em;
        self.is_level_with(next) && (-KERNING_EMS..CELL_GAP_EMS).contains(&gap_ems)
    }

    fn append(&mut self, next: Self, follows_space: bool) {
        if follows_space || next.left - self.right > WORD_GAP_EMS * self.em {
            self.text.push(' ');
            self.starts.push(self.right);
        }
        self.text += &next.text;
        self.starts.push(next.left);
        self.right = next.right;
    }

    pub fn is_level_with(&self, other: &Self) -> bool {
        (self.y - other.y).abs() < ROW_EMS * self.em
    }

    fn characters(&self) -> impl Iterator<Item = (char, f64)> {
        self.text.chars().zip(self.starts.iter().copied())
    }

    /// A % sign ends a word too, since full columns touch, as in "100.0%99.4%".
    pub fn words(&self) -> Vec<Word> {
        let mut words: Vec<Word> = Vec::new();
        let mut previous = ' ';
        for (character, left) in self.characters() {
            match words.last_mut() {
                _ if character == ' ' => {}
                Some(word) if !matches!(previous, ' ' | '%') => word.text.push(character),
                _ => words.push(Word {
                    text: character.into(),
                    left,
                }),
            }
            previous = character;
        }
        words
    }

    /// The text up to a column that starts at `x`.
    pub fn text_before(&self, x: f64) -> String {
        let limit = x - WORD_GAP_EMS * self.em;
        let before = self.characters().take_while(|&(_, left)| left < limit);
        let text: String = before.map(|(character, _)| character).collect();
        text.trim_end().into()
    }

    /// The rest of the text, if it starts with the label. Case and spaces do not count.
    pub fn after(&self, label: &str) -> Option<&str> {
        let mut rest = self.text.as_str();
        for wanted in label.chars().filter(|character| *character != ' ') {
            let is_wanted = |found: char| found.eq_ignore_ascii_case(&wanted);
            rest = rest.trim_start().strip_prefix(is_wanted)?;
        }
        let ends_within_word =
            label.ends_with(char::is_alphabetic) && rest.starts_with(char::is_alphabetic);
        (!ends_within_word).then_some(rest.trim_start())
    }

    pub fn starts_with(&self, label: &str) -> bool {
        self.after(label).is_some()
    }
}
