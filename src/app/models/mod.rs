//! A model's life: it is added, commissioned, put in shadow and made live on each machine, checked
//! daily, monthly and yearly, and stopped.

mod activation;
mod checking;
mod commissioning;
mod daily;
mod doubts;
mod history;
mod monthly;
mod preview;
mod revalidation;
mod status;
mod stopping;
mod stored;
mod view;

pub use activation::Activate;
pub use checking::{CheckPage, Checked};
pub use commissioning::{FetchBackground, RecordCommissioning};
pub use daily::{
    DailyCheck, check_models, check_records, check_records_if_a_model_is_live, load_models_in_use,
};
pub use doubts::ClearedPlan;
pub(in crate::app) use history::nameless_history;
pub use history::{FetchEvidence, FetchHistory, Fetched};
pub use monthly::MonthlyCheck;
pub use preview::{CheckPreview, GoingLive, MachinePreview, PreviewCheck};
pub use revalidation::Revalidate;
pub use status::{MachineStatus, ModelDue, ModelStatus, Overview, QaStatus};
pub use stopping::{RecordEvent, Suspend};
pub use stored::{AddModel, ListModels, ModelDetails, PastCheck, ShowModel};
pub use view::{MachineView, ModelView, SuspensionView, ValidationView};
