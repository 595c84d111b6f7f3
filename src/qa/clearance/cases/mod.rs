//! Tables of cases for the rules: one row for each way in which a careless clinic could get a false all-clear.

mod plans;
mod standing;
mod world;
