//! The cells of one line, packed into one text. A string for each would take several times the
//! file's size.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A clone shares the text. It is stored as a list of strings.
#[derive(Clone, Default, PartialEq)]
pub struct Cells(Arc<Packed>);

#[derive(Default, PartialEq)]
struct Packed {
    text: Box<str>,
    /// Where each cell ends in the text.
    ends: Box<[u32]>,
}

impl Cells {
    pub fn len(&self) -> usize {
        self.0.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.ends.is_empty()
    }

    pub fn get(&self, column: usize) -> Option<&str> {
        (column < self.len()).then(|| self.at(column))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        (0..self.len()).map(|column| self.at(column))
    }

    pub fn last(&self) -> Option<&str> {
        self.iter().next_back()
    }

    pub fn join(&self, separator: &str) -> String {
        self.iter().collect::<Vec<_>>().join(separator)
    }

    fn at(&self, column: usize) -> &str {
        let Packed { text, ends } = &*self.0;
        let start = if column == 0 { 0 } else { ends[column - 1] };
        &text[start as usize..ends[column] as usize]
    }
}

impl<S: AsRef<str>> FromIterator<S> for Cells {
    fn from_iter<I: IntoIterator<Item = S>>(cells: I) -> Self {
        let mut text = String::new();
        let mut ends = Vec::new();
        for cell in cells {
            text.push_str(cell.as_ref());
            // No table comes near 4 GiB.
            ends.push(text.len() as u32);
        }
        // Copied, since shrinking them in place would leave holes in the heap.
        Self(Arc::new(Packed {
            text: text.as_str().into(),
            ends: ends.as_slice().into(),
        }))
    }
}

impl fmt::Debug for Cells {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Cells {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Cells {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::<String>::deserialize(deserializer)?.iter().collect())
    }
}
