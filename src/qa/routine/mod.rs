//! The routine of a model in use: the daily check, what is due, how it has done, and when it may be
//! put back or replaces another.

mod daily;
mod progress;
mod replacing;
mod schedule;

pub use daily::{DailyFault, has_same_predictions, is_checked_daily, keeps_it_from_predicting};
pub use progress::Progress;
pub use replacing::{check_to_put_back_with, replaces, suspension_by_hand};
pub use schedule::{
    Due, due_on_machine, is_daily_check_overdue, is_predicting, just_passed_monthly_check,
    need_of_revalidation, new_lapses, next_check,
};
