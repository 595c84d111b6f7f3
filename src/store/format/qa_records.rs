//! To be filled.

use super::declaring::tables;

tables! {}
